import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Intents } from "../chat/assistant";
import { isCommand, isOpen, type ShownTurn } from "../chat/transcript";
import { type Always, ApprovalCard } from "./approval";
import { Markdown } from "./markdown";
import { Button, CopyButton, Icon, Problem } from "./parts";
import { Said } from "./said";
import { words } from "./words";

const OUTCOME_ICONS = { ok: "check", error: "close", unknown: "unknown" } as const;

const duration = (ms: number) => `${Math.round(ms).toLocaleString(words.language)} ${words.ms}`;

interface Props {
  turn: ShownTurn;
  intents: Intents;
  isLatestCommand: boolean;
  workflowsUrl?: string | null;
  always?: Always;
}

/** A key that is typed changes no turn, and a word of an answer changes one. The others are not drawn again. */
export function Turns({ turns, ...shared }: Omit<Props, "turn" | "isLatestCommand"> & { turns: ShownTurn[] }) {
  const drawn = useMemo(() => new WeakMap<ShownTurn, JSX.Element>(), Object.values(shared));
  return useMemo(() => {
    const latestCommand = turns.findLast(isCommand);
    const elements = turns.map((turn) => {
      const isLatestCommand = turn === latestCommand;
      // Preact skips an element that it is given again.
      if (drawn.get(turn)?.props.isLatestCommand !== isLatestCommand) {
        drawn.set(turn, <Turn key={turn.request_id} turn={turn} isLatestCommand={isLatestCommand} {...shared} />);
      }
      return drawn.get(turn);
    });
    return <>{elements}</>;
  }, [turns, drawn]);
}

function Turn(props: Props) {
  const { turn, intents } = props;
  const { request_id, state, approval } = turn;
  // A tool can add to the answer while the model still has more to say.
  const sofar = [turn.answer, ...(!turn.answer || state === "running" ? turn.streamed : [])];
  const answer = sofar.filter(Boolean).join("\n\n");
  const progress = words.states[state as keyof typeof words.states];
  return (
    <article class="turn" data-id={request_id} data-state={state}>
      {turn.text && <Said turn={turn} intents={intents} />}
      {turn.actions.length > 0 && <Steps {...turn} />}
      {/* Screen readers get the answer once it is whole, not piece by piece. */}
      {answer && (
        <div class="answer" aria-busy={state === "running"}>
          <Markdown text={answer} />
        </div>
      )}
      {state === "waiting" && approval && (
        <ApprovalCard
          key={approval.approval_id}
          requestId={request_id}
          approval={approval}
          intents={intents}
          always={props.always}
        />
      )}
      <Trouble {...props} />
      {progress && (
        <div class="progress">
          <span class="pulse" />
          <span>{turn.cancelling ? words.cancelling : progress}</span>
          {isOpen(turn) && !turn.cancelling && (
            <Button onClick={() => intents.cancel(request_id)}>{words.cancel}</Button>
          )}
        </div>
      )}
      {state === "cancelled" && <p class="fine">{words.cancelled}</p>}
      {!progress && state !== "unsent" && <Details {...props} />}
    </article>
  );
}

function Steps({ actions, state }: ShownTurn) {
  return (
    <ol class="steps">
      {actions.map(({ name, outcome }, index) => {
        const pending = outcome === "unknown" && index === actions.length - 1;
        const shown = pending && (state === "running" || state === "waiting") ? state : outcome;
        return (
          <li key={index} class={shown} title={words.outcomes[shown]}>
            {shown === "running" ? <span class="pulse" /> : <Icon name={OUTCOME_ICONS[outcome]} />}
            {words.tools[name] ?? name}
            <span class="unseen">: {words.outcomes[shown]}</span>
          </li>
        );
      })}
    </ol>
  );
}

function Trouble({ turn, intents, isLatestCommand }: Props) {
  const { error, state, text, request_id, phrase_id, cancelling } = turn;
  if (!error || state === "cancelled" || (state === "held" && cancelling)) return null;
  const resend = () => intents.send(text, request_id);
  const [label, onClick] =
    (state === "held" && [words.send, resend]) ||
    (error.code === "no_speech" && phrase_id && [words.recogniseAnyway, () => intents.recogniseAnyway(phrase_id)]) ||
    (state === "unsent" && [words.sendAgain, resend]) ||
    (error.code === "tool_budget_exceeded" &&
      isLatestCommand && [words.continue, () => intents.send(words.continue)]) ||
    [];
  return (
    <Problem error={{ ...error, request_id }} mild={state === "held" || state === "rejected"}>
      {onClick && (
        <>
          <Button look={state === "rejected" ? "" : "primary"} onClick={onClick}>
            {label}
          </Button>
          {state === "unsent" && <Button onClick={() => intents.withdraw(request_id)}>{words.discard}</Button>}
        </>
      )}
    </Problem>
  );
}

function Details({ turn, workflowsUrl }: Props) {
  const { timings, request_id, phrase_id } = turn;
  const order = Object.keys(words.timings);
  const link = (workflowId: string, label: string) => (
    <a href={`${workflowsUrl}/${workflowId}`} target="_blank" rel="noreferrer">
      {label}
    </a>
  );
  return (
    <details class="details">
      <summary>
        {words.details}
        {timings.total_ms !== undefined && ` · ${duration(timings.total_ms)}`}
      </summary>
      <dl>
        {Object.entries(timings)
          .sort(([a], [b]) => order.indexOf(a) - order.indexOf(b))
          .map(([name, ms]) => (
            <div key={name}>
              <dt>{words.timings[name] ?? name}</dt>
              <dd>{duration(ms)}</dd>
            </div>
          ))}
      </dl>
      <div class="buttons">
        {workflowsUrl && phrase_id && link(`phrase-${phrase_id}`, words.phraseWorkflow)}
        {workflowsUrl && isCommand(turn) && link(`command-${request_id}`, words.commandWorkflow)}
        <CopyButton text={request_id} label={words.copyId} />
      </div>
    </details>
  );
}
