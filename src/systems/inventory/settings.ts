import Type from 'typebox';
import { Period } from '../../contracts/settings.js';
import { parseDuration } from '../../model/time.js';

/** It has no default, because its presence is what makes the system a source. */
export const Poll = Type.Optional(
  Period({ description: 'How often to list the machines. Setting it makes new and vanished ones events.' }),
);

export function pollOf({ poll }: { poll?: string }): number | undefined {
  return poll === undefined ? undefined : parseDuration(poll);
}
