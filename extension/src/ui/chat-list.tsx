import { useState } from "preact/hooks";
import type { Intents, View } from "../chat/assistant";
import { Button, IconButton } from "./parts";
import { words } from "./words";

export function ChatList({ view, intents, open }: { view: View; intents: Intents; open(id: string): void }) {
  const [deleting, setDeleting] = useState<string>();
  return (
    <nav class="chats" aria-label={words.chats}>
      {view.chats?.length === 0 && <p class="fine">{words.noChats}</p>}
      <ul>
        {view.chats?.map(({ session_id: id, title, unsent }) => (
          <li key={id} aria-current={id === view.chat.id}>
            <Button look="title" onClick={() => open(id)}>
              {title || words.untitled}
            </Button>
            {unsent && <span class="fine">{words.hasUnsent}</span>}
            <IconButton
              icon={deleting === id ? "close" : "trash"}
              label={deleting === id ? words.keep : words.deleteChat(title || words.untitled)}
              onClick={() => setDeleting(deleting === id ? undefined : id)}
            />
            {deleting === id && (
              <Button look="danger" onClick={() => intents.deleteChat(id)}>
                {words.deleteForGood}
              </Button>
            )}
          </li>
        ))}
      </ul>
    </nav>
  );
}
