// The page cannot change while code that only reads it is running, so nothing has to be worked out twice in that time.

let answers: Map<unknown, Map<unknown, unknown>> | undefined;

/** `read` must set off none of the page's own code. */
export function whileReading<Result>(read: () => Result): Result {
  if (answers) return read();
  answers = new Map();
  try {
    return read();
  } finally {
    answers = undefined;
  }
}

/** The function, with its answers kept until the outermost reading ends. */
export function remembered<Key, Answer>(work: (key: Key) => Answer): (key: Key) => Answer {
  return function recall(key): Answer {
    if (!answers) return whileReading(() => recall(key));
    const known = answers.get(work) ?? new Map();
    answers.set(work, known);
    if (!known.has(key)) known.set(key, work(key));
    return known.get(key);
  };
}
