import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Intents } from "../chat/assistant";
import type { ShownTurn } from "../chat/transcript";
import { MAX_TEXT_CHARACTERS } from "../protocol/contracts";
import { Button, Icon, IconButton, isSendKey } from "./parts";
import { words } from "./words";

/** The user's words, which they can correct and send again. */
export function Said({ turn, intents }: { turn: ShownTurn; intents: Intents }) {
  const [edited, setEdited] = useState<string>();
  const box = useRef<HTMLDivElement>(null);
  const editing = edited !== undefined;
  const wasEditing = useRef(false);
  useLayoutEffect(() => {
    // The focus goes into the editor, and back to the button that opened it.
    if (editing !== wasEditing.current) box.current?.querySelector<HTMLElement>("textarea, button")?.focus();
    wasEditing.current = editing;
  }, [editing]);

  function resend() {
    if (!edited?.trim()) return;
    intents.withdraw(turn.request_id);
    intents.send(edited.trim());
    setEdited(undefined);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Escape") setEdited(undefined);
    if (!isSendKey(event)) return;
    event.preventDefault();
    resend();
  }

  if (editing) {
    return (
      <div class="editor" ref={box}>
        <textarea
          aria-label={words.edit}
          maxLength={MAX_TEXT_CHARACTERS}
          value={edited}
          onInput={({ currentTarget }) => setEdited(currentTarget.value)}
          onKeyDown={onKeyDown}
        />
        <div class="buttons">
          <Button onClick={() => setEdited(undefined)}>{words.keepAsItWas}</Button>
          <Button look="primary" onClick={resend}>
            {words.resend}
          </Button>
        </div>
      </div>
    );
  }
  return (
    <div class="own" ref={box}>
      <IconButton icon="edit" label={words.edit} onClick={() => setEdited(turn.text)} />
      <p class="said" title={turn.phrase_id ? words.spoken : undefined}>
        <span class="unseen">{words.you}: </span>
        {turn.phrase_id && <Icon name="microphone" />}
        {turn.text}
      </p>
    </div>
  );
}
