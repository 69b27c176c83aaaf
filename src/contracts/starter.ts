/** Settings as they stand in a config, by the names of their systems, sources or handlers. */
export type NamedSettings = Record<string, Record<string, unknown>>;

/** What one system adds to a new config. */
export interface StarterPart {
  systems?: NamedSettings;
  sources?: NamedSettings;
  handlers: NamedSettings;
  /** Its own server, which a wrong event must not clean away. */
  protect?: string[];
  /** The environment variables that its settings read. */
  variables?: string[];
  /** What is left for the user to do, each in a sentence. */
  notes?: string[];
}

/** As commander declares it: `['--chef <url>', 'what it is']`. A `<file>` must exist. No option may take a secret itself. */
export type StarterOption = readonly [flags: string, description: string];

/**
 * What a `starter.ts` in a system's folder exports as `starter`, to have `sexton init` set that system up. Every run of
 * `sexton` loads that file, so it must import nothing heavy.
 */
export interface Starter<Options = Record<string, unknown>> {
  /** The first asks for the system, and the others need it. */
  options: [StarterOption, ...StarterOption[]];
  /** Throws `InputError` for options that it cannot use. The config's loader checks the rest. */
  partFor(options: Options & { domain?: string }): StarterPart;
  /** Written as a comment while the system is not asked for. */
  example?: StarterPart;
}
