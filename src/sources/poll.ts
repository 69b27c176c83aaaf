import type { SourceType } from '../contracts/source.js';
import { Section } from '../toolkit/settings.js';

/** It takes no webhook. Its events all come from the listings of its `system`, which the engine compares. */
export const poll: SourceType = {
  type: 'poll',
  description:
    'Takes no webhook. Its events come from the listings of its `system`, which is an [inventory](../guides/inventories.md).',
  schema: Section({}),
  takesInventory: true,
  isImpliedByPoll: true,
  uniqueNames: false,
  flawIn: (settings) => ('system' in settings && settings.system ? undefined : 'it needs a "system"'),
  create: () => ({}),
};
