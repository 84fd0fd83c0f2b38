// Generated from contracts/ by scripts/generate-types. Do not edit.

export const MAX_MESSAGE_BYTES = 8388608 as const;

export const MAX_TEXT_CHARACTERS = 32000 as const;

export const MAX_PAGE_CHARACTERS = 256000 as const;

export const OPEN_STATES = ["recognising", "queued", "running", "waiting"] as const;

export const SEQUENCE_BYTES = 8 as const;

export const MAX_PACKET_BYTES = 8192 as const;

export const MUTED_SECONDS = 10 as const;

export const JOIN_SECONDS = 1 as const;

export const MAX_VOCABULARY_NAMES = 100 as const;

export const MAX_NAME_CHARACTERS = 64 as const;

export const WEATHER_LAYERS = ["clouds", "precipitation", "wind", "temp", "pressure"] as const;

export const MAX_CHUNK_BYTES = 24000 as const;

export const MAX_READINGS = 128 as const;

export const WEBRTC_RATE = 48000 as const;

export const MAX_REPLAY_SECONDS = 300 as const;

export const VAD_RULES = {"analysis_rate": 16000, "frame_samples": 512, "context_samples": 64, "start_probability": 0.65, "continue_probability": 0.5, "pre_roll_ms": 1200, "min_speech_ms": 160, "pause_ms": 64, "silence_ms": 448} as const;

/** A tool call of a turn. `unknown`: it was sent, and no result has come. */
export interface Action {
  name: string;
  outcome: "ok" | "error" | "unknown";
}

export interface Airport {
  lat: number;
  lon: number;
  /** ICAO. */
  code: string;
  iata: string;
  name: string;
  city: string;
  city_ru: string;
  keywords: string;
  runways: Array<Runway>;
}

export interface Approval {
  approval_id: string;
  summary: string;
  needs_hand?: boolean;
  kept?: boolean;
  /** If the server itself asks, after an interruption: the tool that the command would go on with. */
  resumes?: string | null;
}

export interface ApprovalRequest {
  summary: string;
  fingerprint: string;
  /** It pays, sends or deletes, so the client vouches for no hands-free yes. */
  needs_hand?: boolean;
  /** The summary only stands for a question that this client keeps, so no other client may approve it. */
  kept?: boolean;
}

/** Newest first. */
export interface Archive {
  recordings: Array<RecordingRecord>;
  /** Of all the user's recordings, on any page. */
  recorded_bytes: number;
  phrases: Array<PhraseRecord>;
  /** The cursor of the next page. */
  before: string | null;
}

/** `asr_result`, on `events.ui`. A `final` result that was not submitted is held, and `error` says why. A phrase whose words went to the one before it is `rejected` with the `code` joined, and has no `error`. */
export interface AsrResult {
  session_id: string;
  stream_id: string;
  phrase_id: string;
  revision: number;
  result_type: "final" | "rejected" | "error";
  text: string;
  code: string | null;
  error: ErrorInfo | null;
  turn_id: number;
  request_id: string;
  client_id: string;
  context_id: string | null;
  submitted: boolean;
  timings: Record<string, number>;
}

/** The reply to `flight_atlas`: what never changes while the server runs. */
export interface Atlas {
  airports: Array<Airport>;
  has_weather: boolean;
  has_tiles: boolean;
  tiles_credit: string;
}

/** `end` */
export interface AudioEnd {
  last_seq: number;
}

export interface AudioReady {
  type?: "ready";
  session_id: string;
  stream_id: string;
  sample_rate: number;
  asr_backend?: "streaming_worker";
}

/** `start` */
export interface AudioStart {
  audio_protocol: 3;
  segmentation: "browser_vad" | "server_vad";
  sample_rate: number;
  channels: 1;
  format: "pcm16le";
  asr_backend?: "streaming_worker" | null;
  context_id?: string | null;
  ui_capability: string;
  /** Keep the whole stream. Only the user may switch this on. */
  record?: boolean;
}

/** The reply to `end`, and the `stopped` event on `events.audio`, which has `error` if the stream broke. */
export interface AudioStopped {
  ok: boolean;
  type?: "stopped";
  stream_id: string;
  code: string;
  error: ErrorInfo | null;
}

/** `browser_context`: the tools of one tab. Registering again redelivers its pending calls. */
export interface BrowserContext {
  protocol: 2;
  kind: "widget";
  context_id: string;
  tools: Array<ToolSpec>;
  /** The server's own tool packs that this context's commands get too. */
  packs?: Array<string>;
}

/** `cancel` */
export interface Cancel {
  request_id: string;
}

/** `audio_archive`: the microphone's settings or state. */
export interface CaptureReport {
  action: "settings" | "capture";
  /** With `settings`: `noiseSuppression`, `echoCancellation` and `autoGainControl`; null is the browser's default. */
  requested?: Record<string, boolean | null> | null;
  actual?: Record<string, boolean | string | null> | null;
  success?: boolean | null;
  label?: string | null;
}

/** The reply to `chats`: the user's chats, newest first. */
export interface ChatList {
  chats: Array<ChatSummary>;
}

/** `message`: a typed command, or Send on a held phrase (its own `request_id` and text). */
export interface ChatMessage {
  text: string;
  request_id: string;
  session_id: string;
  context_id?: string | null;
  source_page?: string | null;
}

export interface ChatSummary {
  session_id: string;
  title: string;
}

/** What the client sent in one chunk: whole packets, which need not be grouped as the edge groups them. */
export interface ChunkManifest {
  action: "manifest";
  /** By default, the client's latest recorded stream. */
  stream_id?: string | null;
  chunk_index: number;
  bytes: number;
  first_seq: number;
  last_seq: number;
  sha256: string;
  packets: Array<SentPacket>;
}

/** Limits that the server sets and the client keeps. */
export interface ClientLimits {
  phrase_seconds: number;
  audio_backlog_seconds: number;
  audio_drop_seconds: number;
  browser_wait_seconds: number;
  max_script_characters: number;
  max_script_dom_calls: number;
}

export interface Closure {
  code: string;
  /** Empty for the whole airport. */
  runway?: string;
}

/** A request to `<prefix>.cmd.<name>`. */
export interface Command {
  version: 1;
  capability: string;
  data: Record<string, unknown>;
}

/** `decision` */
export interface Decision {
  request_id: string;
  approval_id: string;
  approve: boolean;
}

/** `delete_chat`: any chat of the same user. */
export interface DeleteChat {
  session_id: string;
}

/** `audio_archive`: the panel showed this transcript. */
export interface DisplayReceipt {
  action: "receipt";
  phrase_id: string;
  request_id: string;
  text: string;
  text_sha256: string;
  displayed_at: number | string;
}

/** A failure as its owner sees it. */
export interface ErrorInfo {
  code: string;
  stage: string;
  message: string;
  action: string;
  request_id?: string | null;
}

export interface Event {
  /** ISO 8601, in UTC. */
  time: string;
  service: string;
  type: "event" | "command";
  kind: string;
  name: string;
  uid: string;
  data: Record<string, unknown>;
}

export interface FlightRoute {
  waypoints: Array<Waypoint>;
  km: number;
  /** `[lat, lon]` along the geodesics. Longitudes run on past 180, so that the line does not jump. */
  path: Array<Array<number>>;
}

export interface Grant {
  client_id: string;
  prefix: string;
  url: string;
  /** For a client without voice detection. Like `url`, it is resolved against the edge's address. */
  ingress_url: string;
  connect_token: string;
  capability: string;
  refresh_token: string;
  capability_expires_at: number;
  transport_exp: number;
  /** Seconds until both expire, for clients whose clock is off. */
  expires_in: number;
  limits: ClientLimits;
}

/** POST /auth/nats, with the access token as the bearer. */
export interface GrantRequest {
  session_id: string;
  role: "ui" | "audio";
  refresh_token?: string | null;
  /** The user's time zone, east of UTC, for the model's clock. The chat keeps the last one that it was given. */
  utc_offset_minutes?: number | null;
}

export interface History {
  turns: Array<Turn>;
  before: number | null;
}

/** `history` */
export interface HistoryQuery {
  before?: number | null;
}

export interface IceServer {
  urls: string;
  username?: string | null;
  credential?: string | null;
}

/** Twice a second, and when WebRTC ends. Packets up to `last_seq` need not be kept. */
export interface IngressAck {
  type?: "ack";
  last_seq: number;
  /** Once WebRTC carries no more: how many samples it delivered. Send what follows them as packets. */
  webrtc_ended_after: number | null;
}

export interface IngressAnswer {
  type?: "answer";
  sdp: string;
}

/** Closes an open phrase, as a mute does, and ends the stream. */
export interface IngressEnd {
  type: "end";
}

/** Whether the push-to-talk key is held during the audio that follows. While it is, a pause closes no phrase. */
export interface IngressHold {
  type: "hold";
  held: boolean;
}

/** The user is talking over the answer. Stop it, and say so with `speaker`. */
export interface IngressInterrupted {
  type?: "interrupted";
}

export interface IngressOffer {
  type: "offer";
  sdp: string;
}

export interface IngressReady {
  type?: "ready";
  stream_id: string;
  ticket: string;
  /** Send the packets after this one. */
  last_seq: number;
  ice_servers: Array<IceServer>;
  drop_seconds: number;
}

export interface IngressRenewal {
  type: "renew";
  capability: string;
}

/** The first message after a dropped connection. */
export interface IngressResume {
  type: "resume";
  ticket: string;
}

/** Whether an answer is read aloud during the packets that follow. WebRTC streams refuse it. */
export interface IngressSpeaker {
  type: "speaker";
  sounding: boolean;
}

/** The first message of a new stream. `client_id` and `capability` are those of an `audio` grant. */
export interface IngressStart {
  type: "start";
  transport: "webrtc" | "websocket";
  /** With WebRTC it is 48,000, whatever is given. */
  sample_rate?: number;
  client_id: string;
  capability: string;
  ui_capability: string;
  context_id?: string | null;
  record?: boolean;
}

/** The last message, and the only one for a stream that is refused. */
export interface IngressStopped {
  type?: "stopped";
  error: ErrorInfo | null;
}

/** From here on the audio comes this way. A stream begins with packets, and goes to WebRTC at most once. */
export interface IngressSwitch {
  type: "use";
  transport: "webrtc" | "websocket";
}

export interface Invitation {
  user: string;
  /** Where the local stack keeps the unpacked extension. Other servers offer /extension.zip. */
  extension_folder: string | null;
}

/** POST /auth/invite looks at a pairing link; POST /auth/pair uses it up. */
export interface InviteSecret {
  secret: string;
}

export type JsonValue = unknown;

export interface LiveMicrophone {
  stream_id: string;
  capture: CaptureReport | null;
  readings: Array<MeterReading>;
}

/** An operator's access to another user's audio or phrases. */
export interface Look {
  operator: string;
  action: "monitor" | "archive" | "listen" | "decode" | "delete";
  audio_id: string | null;
  at: string;
}

/** The reply to `flight_map`, `flight_move` and `flight_switch`. */
export interface MapState {
  position: Position;
  closures: Array<Closure>;
  weather: Record<string, Weather>;
  points: Array<Waypoint>;
  route: FlightRoute | null;
  /** The latest proposal that waits for a decision. */
  draft: FlightRoute | null;
  plan: SavedPlan | null;
}

export interface MeterReading {
  /** From the start of the capture. */
  at_ms: number;
  /** RMS, where 1 is full scale. */
  level: number;
  probability: number;
  speaking: boolean;
}

/** The voice detector's latest readings, for the monitor. Reports may overlap. */
export interface MeterReport {
  action: "meter";
  readings: Array<MeterReading>;
}

export interface Monitor {
  microphones: Array<LiveMicrophone>;
  phrases: Array<PhraseRecord>;
}

export interface Overview {
  user: string;
  /** Those whose pages this user may open. */
  users: Array<string>;
  compare_models: Array<string>;
  max_recording_mebibytes: number;
  workflows_url: string | null;
  looks: Array<Look>;
}

export interface PacketRange {
  first_seq: number;
  last_seq: number;
}

/** `page_snapshot`: what the tab shows, for the context's next command. */
export interface PageSnapshot {
  context_id: string;
  source_page: string;
  snapshot: string;
}

export interface Pairing {
  user: string;
  access_token: string;
}

export interface PhraseAccepted {
  ok?: true;
  type?: "phrase_accepted";
  phrase_id: string;
  last_seq: number;
  request_id: string;
}

/** What `phrase_end` would have said about the phrase that the ingress has announced. */
export interface PhraseDetails {
  type: "details";
  phrase_id: string;
  context_id?: string | null;
  vocabulary?: Array<string>;
  answers?: string | null;
}

/** `phrase`: the phrase is over. */
export interface PhraseEnd {
  phrase_id: string;
  start_sample: number;
  end_sample: number;
  last_speech_sample: number;
  last_seq: number;
  /** Names that the recogniser should expect. */
  vocabulary?: Array<string>;
  type: "phrase_end";
  reason: "pause" | "mute" | "limit" | "answer" | "selection";
  context_id?: string | null;
  /** The approval that a yes or no in this phrase decides. The client vouches that it was the user who answered. */
  answers?: string | null;
  /** For speech that is sent again: how long ago it ended. */
  age_ms?: number;
  vad?: Record<string, unknown> | null;
  /** `vad_ms`, the time spent finding the phrase, joins the turn's timings. */
  capture_timings?: Record<string, unknown> | null;
}

/** `phrase`: the speaker has paused. The server decodes now, and uses the result if `last_speech_sample` stays. */
export interface PhrasePause {
  phrase_id: string;
  start_sample: number;
  end_sample: number;
  last_speech_sample: number;
  last_seq: number;
  /** Names that the recogniser should expect. */
  vocabulary?: Array<string>;
  type: "phrase_pause";
}

export interface PhraseRecord {
  id: string;
  stream_id: string;
  spoken_at: string;
  sample_rate: number;
  start_sample: number;
  last_speech_sample: number;
  end_sample: number;
  reason: string;
  vocabulary: string;
  vad: Record<string, unknown> | null;
  capture: CaptureReport | null;
  has_audio: boolean;
  state: string;
  error: ErrorInfo | null;
  transcript: Transcript | null;
  timings: Record<string, number>;
  displayed_at: string | null;
}

/** `phrase`: the speaker has gone on after a pause. */
export interface PhraseResume {
  type: "phrase_resume";
  phrase_id: string;
}

/** Samples count from the stream's start, at its rate; `end_sample` is not included. */
export interface PhraseSpan {
  phrase_id: string;
  start_sample: number;
  end_sample: number;
  last_speech_sample: number;
  last_seq: number;
  /** Names that the recogniser should expect. */
  vocabulary?: Array<string>;
}

/** `phrase`: speech has begun, with this tab in front. */
export interface PhraseStart {
  type: "phrase_start";
  phrase_id: string;
  start_sample: number;
  context_id?: string | null;
}

/** `phrase_waits`, on `events.ui`: the phrase is decoded, but may yet be joined with its neighbour. */
export interface PhraseWaits {
  phrase_id: string;
  request_id: string;
}

/** `flight_move`: where the chat's aircraft is. */
export interface Position {
  lat: number;
  lon: number;
}

/** What OpenWeather reported. It may leave out any of it. */
export interface Reading {
  observed_at?: string | null;
  condition_ids?: Array<number>;
  description?: string | null;
  temp_c?: number | null;
  wind_ms?: number | null;
  wind_deg?: number | null;
  gust_ms?: number | null;
  visibility_m?: number | null;
}

/** `recognise_anyway`: decode a rejected phrase without the check for speech. Its text is then held for Send. */
export interface RecogniseAnyway {
  phrase_id: string;
}

/** The client's totals. It ends the recording, whether or not the stream has ended. `bytes` counts PCM alone. */
export interface RecordingFinish {
  action: "finish";
  stream_id?: string | null;
  packets: number;
  bytes: number;
}

export interface RecordingRecord {
  /** Its stream's id. */
  id: string;
  created_at: string;
  sample_rate: number;
  samples: number;
  live: boolean;
  report: RecordingReport | null;
}

/** The reply to `finish`. */
export interface RecordingReport {
  /** Every byte that the client sent is stored, and matches its manifest. */
  complete: boolean;
  bytes: number;
  /** Of the stored PCM, up to the client's last packet. */
  sha256: string;
  missing: Array<PacketRange>;
  /** Stored, but not what the manifest says. */
  damaged: Array<PacketRange>;
  /** Stored, with no manifest to check it by. */
  unverified: Array<PacketRange>;
}

/** `recording_stopped`, on `events.audio`: no more of this stream is recorded. The stream itself goes on. */
export interface RecordingStopped {
  stream_id: string;
  error: ErrorInfo;
}

/** The range is decoded as a new phrase of a new stream, which is in no chat. */
export interface Replay {
  stream_id: string;
  phrase_id: string;
  finished: boolean;
  results: Array<ReplayResult>;
}

/** `audio_replay`: how far a replay has come, by either of its ids. */
export interface ReplayQuery {
  action: "status";
  phrase_id: string;
}

export interface ReplayResult {
  /** Null for the recogniser's own. */
  model: string | null;
  transcript: Transcript | null;
  error: ErrorInfo | null;
}

/** `audio_replay`: decode stored audio again. Samples count from that audio's start. */
export interface ReplayStart {
  action: "start";
  /** A phrase or a recording. */
  audio_id: string;
  start_sample?: number;
  end_sample?: number | null;
  /** Configured models to run after the recogniser's own. */
  models?: Array<string>;
}

export interface Reply {
  status: number;
  /** An ErrorInfo when `status` is 400 or more. */
  data: Record<string, unknown>;
}

export interface Runway {
  name: string;
  length_m: number;
  surface: string;
}

export interface SavedPlan {
  route: FlightRoute;
  version: number;
  saved_at: string;
}

export interface SentPacket {
  seq?: number | null;
  bytes?: number | null;
  sent_mono_ms: number;
}

/** The reply to `status`. */
export interface ServiceStatus {
  recogniser: boolean;
  model: boolean;
  /** Something that the user should know about the model. */
  notice: string | null;
  /** For operators: append `/command-<request_id>` or `/phrase-<phrase_id>`. */
  workflows_url: string | null;
}

/** `widget_stage`, on `events.ui`. Each `thinking` begins a step; `restart` drops that step's pieces. */
export interface StageEvent {
  stage: "queued" | "thinking" | "delta" | "restart" | "approval" | "done" | "failed" | "cancelled";
  request_id: string;
  session_id: string;
  client_id: string;
  context_id: string | null;
  sequence: number;
  text?: string;
  timings?: Record<string, number>;
  error?: ErrorInfo | null;
  approval?: Approval | null;
}

/** `flight_switch`: opens or closes an airport or a runway, for this user. */
export interface Switch {
  code: string;
  /** Empty for the whole airport. */
  runway?: string;
  open: boolean;
}

/** `widget_tool`, on `events.tools` of the client that last registered the context. It may come again. */
export interface ToolCallEvent {
  stage?: "tool_call";
  request_id: string;
  client_id: string;
  context_id: string;
  sequence: number;
  name: string;
  tool_call_id: string;
  arguments: Record<string, unknown>;
  /** Set once the user has approved the call. */
  fingerprint?: string | null;
}

/** `browser_tool_result`: one of `result`, `error` and `needs_approval`. */
export interface ToolResult {
  request_id: string;
  context_id: string;
  name: string;
  tool_call_id: string;
  result?: JsonValue;
  /** Any JSON for the model to read; the extension sends `{code, message}`. */
  error?: JsonValue;
  needs_approval?: ApprovalRequest | null;
}

export interface ToolSpec {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
  /** The tool's pack. A client's tools are in `page`. */
  provider?: string;
  purpose?: "action" | "read";
}

export interface Transcript {
  text: string;
  language: string | null;
  rejection: string | null;
  model: string;
  device: string;
  parameters: Record<string, JsonValue>;
  decode_count: number;
  input_sha256: string;
  avg_logprob: number | null;
  no_speech_prob: number | null;
  compression_ratio: number | null;
  timings: Record<string, number>;
}

/** One phrase or command. A repeated `message` is answered 200 with this. */
export interface Turn {
  request_id: string;
  turn_id: number;
  phrase_id: string | null;
  text: string;
  state: "recognising" | "joined" | "rejected" | "held" | "queued" | "running" | "waiting" | "done" | "failed" | "cancelled";
  answer: string | null;
  /** Why it failed, was rejected or is held. */
  error: ErrorInfo | null;
  approval: Approval | null;
  actions: Array<Action>;
  timings: Record<string, number>;
}

/** How phrases are found, in the browser and in Python alike. */
export interface VadRules {
  analysis_rate?: number;
  frame_samples?: number;
  context_samples?: number;
  start_probability?: number;
  continue_probability?: number;
  /** Silero notices some opening words late: 400 ms loses them. */
  pre_roll_ms?: number;
  /** In total, not in a row, or one-word commands are missed. */
  min_speech_ms?: number;
  /** After this much silence the client sends `phrase_pause`. */
  pause_ms?: number;
  /** 450 ms, to the nearest frame. */
  silence_ms?: number;
}

export interface Waypoint {
  lat: number;
  lon: number;
  /** An airport's code, `aircraft`, or the coordinates. */
  name: string;
}

export interface Weather {
  rating: "good" | "poor" | "unknown";
  /** Why the rating is unknown. */
  gap: "no_key" | "missing" | "key_refused" | "rate_limited" | "no_answer" | "partial" | "stale" | null;
  age_min: number | null;
  reading: Reading | null;
}
