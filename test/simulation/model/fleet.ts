import { HOUR, MINUTE, SECOND } from '../../../src/model/time.js';
import { fingerprintOf } from '../../../src/systems/salt/index.js';
import { DOMAIN } from '../../support/config.js';
import type { Dice } from '../dice.js';
import type { Machine, Truth } from './machine.js';
import type { Timeline } from './timeline.js';

/** So few that every name and address is reused again and again. */
const NAMES = Array.from({ length: 12 }, (_, n) => `web${n}.${DOMAIN}`);
const ADDRESSES = Array.from({ length: 24 }, (_, n) => `192.0.2.${n + 1}`);

/** The share of machines to which each of these happens. */
const SHARE = {
  /** Its successor is made within ten minutes, and half of those get its address. */
  rebuilt: 0.3,
  restarted: 0.2,
  /** Nobody announces its creation. For half of those, nobody announces its death either. */
  unannounced: 0.05,
  dropped: 0.04,
  falselyDead: 0.01,
};

/** Where the machines make themselves felt. */
export interface PartContext {
  announce(truth: Truth): void;
  /** It has booted. `isUnannounced`: nobody tells sexton its address. */
  onBoot(machine: Machine, isUnannounced: boolean): void;
  onDeath(machine: Machine): void;
  isMinion(machine: Machine): boolean;
  note(name: string, line: string): void;
}

/** Machines that live for hours, one after another under each name, until there have been enough deaths. */
export class Fleet {
  readonly living = new Map<string, Machine>();
  /** By name and address, the latest machine to have had both. */
  readonly lastAt = new Map<string, Machine>();
  private made = 0;
  private waitingNames = NAMES.length;

  constructor(
    private readonly timeline: Timeline,
    private readonly dice: Dice,
    private readonly size: number,
    private readonly around: PartContext,
  ) {
    for (const name of NAMES) timeline.after(dice.between(0, HOUR), () => this.create(name));
  }

  get isOver(): boolean {
    return this.waitingNames === 0 && this.living.size === 0;
  }

  private create(name: string, wanted?: string): void {
    const { dice, timeline } = this;
    this.waitingNames--;
    if (this.made >= this.size) return;
    const machine = this.newMachine(name, wanted);
    this.living.set(name, machine);

    const isUnannounced = dice.chance(SHARE.unannounced);
    const isDeathAnnounced = !isUnannounced || dice.chance(0.5);
    const lifetime = dice.between(HOUR, 6 * HOUR);
    const someTime = () => dice.between(5 * MINUTE, lifetime);
    this.boot(machine, 'is created', isUnannounced);
    if (dice.chance(SHARE.restarted)) timeline.after(someTime(), () => this.restart(machine, isUnannounced));
    if (dice.chance(SHARE.dropped + SHARE.falselyDead)) {
      const isDrop = dice.chance(SHARE.dropped / (SHARE.dropped + SHARE.falselyDead));
      const mishap = isDrop ? dice.pick(['key.revoked', 'node.deleted']) : 'false death';
      timeline.after(someTime(), () => this.befall(machine, mishap));
    }
    timeline.after(lifetime, () => this.destroy(machine, isDeathAnnounced));
  }

  private newMachine(name: string, wanted?: string): Machine {
    const instanceId = `i-${++this.made}`;
    const publicKey = `-----BEGIN PUBLIC KEY-----\n${instanceId}\n-----END PUBLIC KEY-----\n`;
    const address = this.freeAddress(wanted);
    return {
      name,
      instanceId,
      address,
      addresses: [address],
      state: 'booting',
      publicKey,
      fingerprint: fingerprintOf(publicKey),
      hasIdGrain: this.dice.chance(0.5),
      silentUntil: 0,
    };
  }

  private freeAddress(wanted?: string): string {
    const taken = [...this.living.values()].map(({ address }) => address);
    const free = ADDRESSES.filter((address) => !taken.includes(address));
    return free.includes(wanted) ? wanted : this.dice.pick(free);
  }

  private boot(machine: Machine, how: string, isUnannounced: boolean): void {
    this.lastAt.set(`${machine.name} ${machine.address}`, machine);
    this.tell(machine, how, isUnannounced ? undefined : 'creation');
    this.timeline.after(this.dice.between(20 * SECOND, 3 * MINUTE), () => {
      if (machine.state === 'dead') return;
      machine.state = 'running';
      this.tell(machine, 'has booted');
      this.around.onBoot(machine, isUnannounced);
    });
  }

  /** It says `created` again, and half of the time at a new address. */
  private restart(machine: Machine, isUnannounced: boolean): void {
    if (machine.state !== 'running') return;
    machine.state = 'restarting';
    if (this.dice.chance(0.5)) machine.address = this.freeAddress();
    machine.addresses.push(machine.address);
    this.boot(machine, 'restarts', isUnannounced);
  }

  /** Only a system can contradict a false death, so those are of running minions. */
  private befall(machine: Machine, mishap: Machine['mishap']): void {
    if (machine.state !== 'running' || (mishap === 'false death' && !this.around.isMinion(machine))) return;
    machine.mishap = mishap;
    this.tell(machine, `gets a ${mishap}`, mishap);
  }

  private destroy(machine: Machine, isAnnounced: boolean): void {
    const { dice } = this;
    const { name, address } = machine;
    machine.state = 'dead';
    this.living.delete(name);
    this.tell(machine, 'dies', isAnnounced ? 'death' : undefined);
    this.around.onDeath(machine);

    const isRebuilt = dice.chance(SHARE.rebuilt);
    const pause = isRebuilt ? dice.between(SECOND, 10 * MINUTE) : dice.between(10 * MINUTE, 2 * HOUR);
    const wanted = isRebuilt && dice.chance(0.5) ? address : undefined;
    this.waitingNames++;
    this.timeline.after(pause, () => this.create(name, wanted));
  }

  private tell(machine: Machine, what: string, kind?: Truth['kind']): void {
    const { name, instanceId, address, fingerprint } = machine;
    this.around.note(name, `${instanceId} (${address}, key ${fingerprint.slice(0, 5)}) ${what}`);
    if (kind) this.around.announce({ machine, kind, address });
  }
}
