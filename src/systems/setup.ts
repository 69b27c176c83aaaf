import { PermanentError } from '../contracts/faults.js';

/** A fault that lasts until someone changes a setting, here or on the server. */
export class SetupError extends PermanentError {
  override name = 'SetupError';

  constructor(
    readonly problem: string,
    readonly fix: string,
  ) {
    super(`${problem}: ${fix}`);
  }
}
