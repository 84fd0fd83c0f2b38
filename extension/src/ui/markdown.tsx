import DOMPurify from "dompurify";
import { Marked } from "marked";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { growingText } from "./growing-text";

const asText = (text: string) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

// A page can steer the model, and an image's address can carry data away. So an image is a link, and HTML is text.
const markdown = new Marked({
  breaks: true,
  renderer: {
    html: ({ text }) => asText(text),
    image: ({ href, text }) => `<a href="${asText(href)}">${asText(text || href)}</a>`,
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
  },
});

const TAGS = "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul";

function toNodes(html: string): DocumentFragment {
  const nodes = DOMPurify.sanitize(html, {
    ALLOWED_TAGS: TAGS.split(" "),
    ALLOWED_ATTR: ["href", "start", "align"],
    ALLOWED_URI_REGEXP: /^(https?:\/\/|mailto:)/i,
    ADD_URI_SAFE_ATTR: ["start", "align"],
    RETURN_DOM_FRAGMENT: true,
  }) as DocumentFragment;
  for (const link of nodes.querySelectorAll("a")) {
    Object.assign(link, { target: "_blank", rel: "noopener noreferrer" });
    // The model composed this address, so whoever follows it must have seen all of it.
    const shown = [link.textContent, `${link.textContent}/`, `mailto:${link.textContent}`];
    if (link.href && !shown.includes(link.href)) link.dataset.address = link.href;
  }
  // They scroll sideways, which a keyboard can do only to what has the focus.
  for (const block of nodes.querySelectorAll<HTMLElement>("pre, table")) block.tabIndex = 0;
  return nodes;
}

/** The blocks before the last, which a growing text seldom changes. */
interface Finished {
  html: string;
  nodes: number;
}

/** Leaves in place what is finished, and with it whatever the user has selected there. */
function draw(box: HTMLElement, html: string, last: string, before?: Finished): Finished {
  const kept = before && html.startsWith(before.html) ? before : { html: "", nodes: 0 };
  while (box.childNodes.length > kept.nodes) box.lastChild?.remove();
  if (html !== kept.html) box.append(toNodes(html.slice(kept.html.length)));
  const nodes = box.childNodes.length;
  box.append(toNodes(last));
  return { html, nodes };
}

export function Markdown({ text }: { text: string }) {
  const box = useRef<HTMLDivElement>(null);
  const finished = useRef<Finished>(undefined);
  const parse = useMemo(() => growingText(markdown), []);
  useLayoutEffect(() => {
    const html = parse(text);
    finished.current = draw(box.current as HTMLElement, html.finished, html.last, finished.current);
  }, [text]);
  return <div class="markdown" ref={box} />;
}
