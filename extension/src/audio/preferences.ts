import { MAX_NAME_CHARACTERS, MAX_VOCABULARY_NAMES } from "../protocol/contracts";

export const PROCESSING = ["noiseSuppression", "echoCancellation", "autoGainControl"] as const;

/** The user's choices about speech. */
export interface Preferences extends Record<(typeof PROCESSING)[number], boolean> {
  /** Empty for the system's default microphone. */
  deviceId: string;
  vocabulary: string[];
  speakAnswers: boolean;
  /** The server keeps all that the microphone hears, not only the phrases. */
  record: boolean;
  /** How audio reaches the server. With `browser`, the phrases are found here. */
  ingress: "browser" | "webrtc" | "websocket";
}

export const DEFAULT_PREFERENCES: Preferences = {
  deviceId: "",
  noiseSuppression: true,
  echoCancellation: true,
  autoGainControl: true,
  vocabulary: [],
  speakAnswers: false,
  record: false,
  ingress: "browser",
};

/** Only packets keep their order with word of a spoken answer. Over WebRTC it could be taken for the user. */
export const ingressFor = ({ ingress, speakAnswers }: Preferences): Preferences["ingress"] =>
  ingress === "webrtc" && speakAnswers ? "websocket" : ingress;

/** The names in a list that has one a line, or commas between them, and how many of them are past the limits. */
export function parseWordList(text: string): { vocabulary: string[]; leftOut: number } {
  const names = [...new Set(text.split(/[\n,]/).map((name) => name.trim()))].filter(Boolean);
  const vocabulary = names.filter((name) => name.length <= MAX_NAME_CHARACTERS).slice(0, MAX_VOCABULARY_NAMES);
  return { vocabulary, leftOut: names.length - vocabulary.length };
}
