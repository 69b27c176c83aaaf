/** One line of `sexton check`. A warning or an error says what to change. */
export type Finding =
  { level: 'ok'; message: string } | { level: 'warning' | 'error'; message: string; fix: string };
