import { DOMAIN } from '../support/config.js';
import { Dice } from './dice.js';

/** So few that every name and address is reused again and again. */
const NAMES = Array.from({ length: 48 }, (_, n) => `web${n}.${DOMAIN}`);
const SLOTS = Array.from({ length: 52 }, (_, n) => n + 1);
const FEWEST_LIVING = 8;
const LONGEST_DELAY = 4000;

export interface Machine {
  name: string;
  instanceId: string;
  addresses: string[];
}

/** One sending of a step's event. */
export interface Delivery {
  delay: number;
  /** The sender's own id for the event. */
  id: string | undefined;
  omits?: 'name' | 'addresses';
}

export interface Step {
  /** Milliseconds since the step before. With 0, both have the same time. */
  after: number;
  /** A restart gives a living machine other addresses. */
  act: 'create' | 'restart' | 'destroy';
  machine: Machine;
  /** None for a death that nobody announces. */
  deliveries: Delivery[];
}

/** What happens to a fleet, without end. It depends on the seed alone. */
export function* storyOf(seed: number): Generator<Step, never> {
  const dice = new Dice(seed, 'story');
  const living = new Map<string, Machine>();
  let serial = 0;

  function freeAddresses(): string[] {
    const taken = [...living.values()].flatMap(({ addresses }) => addresses);
    const free = SLOTS.filter((slot) => !taken.includes(`192.0.2.${slot}`));
    const slot = dice.pick(free, 3);
    return [`192.0.2.${slot}`, ...(dice.chance(0.25) ? [`2001:db8::${slot}`] : [])];
  }

  function delivery(act: Step['act'], id: string, lag: number): Delivery {
    return {
      delay: dice.chance(0.25) ? dice.between(lag, LONGEST_DELAY) : lag,
      id: dice.pick([id, id, `${id}-${++serial}`, undefined]),
      omits:
        act === 'destroy' ? dice.pick([undefined, undefined, undefined, 'name', 'addresses']) : undefined,
    };
  }

  function step(act: Step['act'], machine: Machine, after = dice.between(1, 150)): Step {
    if (act === 'destroy') living.delete(machine.name);
    else living.set(machine.name, machine);
    const id = `event-${++serial}`;
    const lag = dice.chance(0.3) ? dice.between(0, LONGEST_DELAY) : 0;
    const deliveries = Array.from({ length: dice.pick([1, 1, 1, 2, 3]) }, () => delivery(act, id, lag));
    return { after, act, machine, deliveries };
  }

  function create(name: string, addresses: string[], after?: number): Step {
    const instanceId = `i-${(++serial).toString(16).padStart(17, '0')}`;
    return step('create', { name, instanceId, addresses }, after);
  }

  for (;;) {
    const name = dice.pick(NAMES, 1.25);
    const holder = living.get(name);
    if (!holder) {
      yield create(name, freeAddresses());
    } else if (dice.chance(0.15)) {
      yield step('restart', { ...holder, addresses: freeAddresses() });
    } else if (living.size > FEWEST_LIVING && dice.chance(0.5)) {
      yield step('destroy', holder);
    } else {
      const death = step('destroy', holder);
      // In a rebuild, the successor's creation is news enough.
      yield dice.chance(0.25) ? { ...death, deliveries: [] } : death;
      yield create(name, dice.chance(0.5) ? holder.addresses : freeAddresses(), dice.pick([0, undefined]));
    }
  }
}
