/**
 * A fault that trying again cannot mend: a wrong key, a missing right, a zone that is not served.
 * The work becomes `failed`. Every other error counts as passing, and the work is retried.
 */
export class PermanentError extends Error {
  override name = 'PermanentError';
}
