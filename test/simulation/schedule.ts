import { Dice } from './dice.js';
import type { Mode } from './gate.js';

export const SYSTEMS = ['dns', 'salt', 'chef'] as const;
export type SystemName = (typeof SYSTEMS)[number];

const MODES: Mode[] = ['hang', 'fail', 'lie', 'lose replies'];

/** What can befall each target. A target has one fault at a time, and the targets have theirs side by side. */
const REPERTOIRE = {
  dns: MODES,
  salt: MODES,
  chef: MODES,
  intake: ['kill', 'pause'],
  worker: ['kill', 'pause'],
  redis: ['kill', 'pause', 'drop connections'],
} as const;

export type Target = keyof typeof REPERTOIRE;

export interface Fault {
  target: Target;
  kind: (typeof REPERTOIRE)[Target][number];
  /** Milliseconds of calm before it. */
  after: number;
  lasts: number;
}

/** Longer than a lease, so that the paused worker's hosts go to another. */
const STALL = 12_000;

/** For each target, its faults in order: each kind once a round. It depends on the seed alone. */
export function scheduleOf(seed: number, rounds: number): Fault[][] {
  const dice = new Dice(seed, 'schedule');
  const calmBetween = (kinds: readonly string[]) => Math.round(8000 / kinds.length);

  return Object.entries(REPERTOIRE).map(([target, kinds]) =>
    Array.from({ length: rounds }, (_, round) =>
      dice.shuffle<Fault['kind']>(kinds).map((kind) => {
        const isStall = target === 'worker' && kind === 'pause' && round % 3 === 1;
        return {
          target: target as Target,
          kind,
          after: dice.between(300, calmBetween(kinds)),
          lasts: isStall ? STALL : dice.between(200, kind === 'pause' ? 3000 : 1500),
        };
      }),
    ).flat(),
  );
}

export const labelOf = ({ target, kind }: Fault) => `${target}: ${kind}`;
