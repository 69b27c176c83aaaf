import type { Chronicle } from './chronicle.js';
import type { Fleet } from './fleet.js';
import type { Gate } from './gate.js';

export const WORKERS = [0, 1];

/** What all parts of one run share. */
export interface Stage {
  seed: number;
  fleet: Fleet;
  chronicle: Chronicle;
}

/** A system, with every change that sexton makes to it judged as it happens. */
export interface WatchedSystem {
  gate: Gate;
  /** Each worker has a way in of its own, so that it is known whose a request is. */
  settingsFor(worker: number): object;
  /** Once all is quiet: compares what the system holds with the fleet. */
  audit(): Promise<void>;
}
