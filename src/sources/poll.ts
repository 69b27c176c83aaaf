import { Section } from '../contracts/settings.js';
import type { SourceType } from '../contracts/source.js';

/** It takes no webhook. Its events all come from the listings of its `system`, which the engine compares. */
export const poll: SourceType = {
  type: 'poll',
  schema: Section({}),
  takesInventory: true,
  isImpliedByPoll: true,
  uniqueNames: false,
  flawIn: (settings) => ('system' in settings && settings.system ? undefined : 'it needs a "system"'),
  create: () => ({}),
};
