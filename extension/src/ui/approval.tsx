import { useEffect, useRef } from "preact/hooks";
import type { Intents } from "../chat/assistant";
import type { Approval } from "../protocol/contracts";
import { Button } from "./parts";
import { words } from "./words";

/** If the approval asks for leave to use a site, gives the function that allows that site for good. */
export type Always = (approval: Approval) => (() => Promise<void>) | undefined;

function questionOf({ summary, kept, resumes }: Approval): string {
  if (kept) return words.askedElsewhere;
  // The server words its own question in English, whatever the user's language.
  return resumes ? words.interrupted(words.tools[resumes] ?? resumes) : summary;
}

/** Tells the assistant whether the user can see the card, since a spoken yes counts only then. */
function useSeen(approvalId: string, intents: Intents) {
  const card = useRef<HTMLElement>(null);
  useEffect(() => {
    let inView = false;
    const report = () => intents.seeCard(approvalId, inView && !document.hidden);
    const observer = new IntersectionObserver((entries) => {
      inView = entries.at(-1)?.isIntersecting ?? false;
      report();
    });
    observer.observe(card.current as HTMLElement);
    document.addEventListener("visibilitychange", report);
    return () => {
      observer.disconnect();
      document.removeEventListener("visibilitychange", report);
      intents.seeCard(approvalId, false);
    };
  }, [approvalId, intents]);
  return card;
}

interface Props {
  requestId: string;
  approval: Approval;
  intents: Intents;
  always?: Always;
}

export function ApprovalCard({ requestId, approval, intents, always }: Props) {
  const card = useSeen(approval.approval_id, intents);
  const decide = (approve: boolean) => intents.decide(requestId, approval.approval_id, approve);
  const allowAlways = always?.(approval);
  return (
    <section class="card ask" aria-label={words.approvalTitle} ref={card}>
      <strong>{words.approvalTitle}</strong>
      <p class="verbatim">{questionOf(approval)}</p>
      <div class="buttons">
        {!approval.kept && (
          <Button look="primary" onClick={() => decide(true)}>
            {allowAlways ? words.allowOnce : words.approve}
          </Button>
        )}
        {allowAlways && <Button onClick={() => allowAlways().then(() => decide(true))}>{words.allowAlways}</Button>}
        <Button onClick={() => decide(false)}>{words.decline}</Button>
      </div>
      {!approval.kept && <p class="fine">{approval.needs_hand ? words.needsHand : words.sayYesOrNo}</p>}
    </section>
  );
}
