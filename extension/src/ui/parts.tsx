import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { ErrorInfo } from "../protocol/contracts";
import { words } from "./words";

const ICONS = {
  back: "M19 12H5M11 6l-6 6 6 6",
  chats: "M4 6h16M4 12h16M4 18h10",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  edit: "M4 20l1-4.5L16.5 4a2.4 2.4 0 0 1 3.5 3.5L8.5 19zM14.5 6l3.5 3.5",
  microphone: "M12 3a3 3 0 0 0-3 3v5a3 3 0 0 0 6 0V6a3 3 0 0 0-3-3zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21",
  plus: "M12 5v14M5 12h14",
  send: "M12 19V5M6 11l6-6 6 6",
  settings: "M4 8h8M18 8h2M4 16h2M12 16h8M15 5.5a2.5 2.5 0 1 0 .01 0zM9 13.5a2.5 2.5 0 1 0 .01 0z",
  speaker: "M4 9.5v5h3.5L12 19V5L7.5 9.5zM15.5 9a4.2 4.2 0 0 1 0 6M18.2 6.2a8.2 8.2 0 0 1 0 11.6",
  trash: "M4 7h16M9 7V4h6v3M6.5 7l1 13h9l1-13",
  unknown: "M6 12h.01M12 12h.01M18 12h.01",
};

export function Icon({ name }: { name: keyof typeof ICONS }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

interface IconButtonProps {
  icon: keyof typeof ICONS;
  label: string;
  onClick(): void;
  look?: string;
  expanded?: boolean;
  disabled?: boolean;
}

export function IconButton({ icon, label, onClick, look = "", expanded, disabled }: IconButtonProps) {
  const state = { disabled, "aria-expanded": expanded };
  return (
    <button type="button" class={`round ${look}`} title={label} aria-label={label} onClick={onClick} {...state}>
      <Icon name={icon} />
    </button>
  );
}

export function Button({ look, onClick, children }: { look?: string; onClick(): void; children: ComponentChildren }) {
  return (
    <button type="button" class={look} onClick={onClick}>
      {children}
    </button>
  );
}

export const isSendKey = (event: KeyboardEvent) => event.key === "Enter" && !event.shiftKey && !event.isComposing;

export function Logo() {
  return (
    <svg class="logo" viewBox="0 0 100 100" aria-hidden="true">
      <rect width="100" height="100" rx="24" />
      <path d="M23 42v16M41 26v48M59 34v32M77 44v12" />
    </svg>
  );
}

/** Plain text in which `backticks` mark a command. */
export function Prose({ text }: { text: string }) {
  return <>{text.split("`").map((part, index) => (index % 2 ? <code key={part}>{part}</code> : part))}</>;
}

export function CopyButton({ text, label }: { text: string; label: string }) {
  const [copied, setCopied] = useState(false);
  async function copy() {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 2000);
  }
  return (
    <Button look="link" onClick={copy}>
      {copied ? words.copied : label}
    </Button>
  );
}

/** A failure: its cause, what to do, its stage and its id. */
export function Problem({ error, mild, children }: { error: ErrorInfo; mild?: boolean; children?: ComponentChildren }) {
  const [message, action] = words.errors[error.code] ?? [error.message, error.action];
  return (
    <div class={mild ? "card" : "card bad"} role={mild ? "status" : "alert"}>
      <strong title={error.message}>
        <Prose text={message} />
      </strong>
      <p>
        <Prose text={action} />
      </p>
      <p class="fine">
        {words.errorStages[error.stage] ?? error.stage} · {error.code}
        {error.request_id && (
          <>
            {` · ${error.request_id.slice(0, 8)} `}
            <CopyButton text={error.request_id} label={words.copyId} />
          </>
        )}
      </p>
      {children && <div class="buttons">{children}</div>}
    </div>
  );
}
