import { type Claim, isClaim, type LedgerEvent } from '../../../src/model/events.js';
import { ledgerOf, resultsOf, statusOf } from '../../../src/model/host.js';
import type { Result } from '../../../src/model/results.js';
import { HOUR, MINUTE } from '../../../src/model/time.js';
import { Dice } from '../dice.js';
import { followBus } from './bus.js';
import { MemoryDns } from './dns.js';
import { Fleet } from './fleet.js';
import type { Machine, Truth } from './machine.js';
import { Minions } from './minions.js';
import { decisionOn } from './operator.js';
import { MemorySalt } from './salt.js';
import { announcementOf, delaysOfEvent, SENDERS, type Sender } from './senders.js';
import { type Sexton, wireSexton } from './sexton.js';
import type { StoredHost } from './stored-host.js';
import { type Count, Tally } from './tally.js';
import { Timeline } from './timeline.js';

export const SETUPS = {
  'DNS only': undefined,
  'Salt, runner, bus': { runner: true, bus: true },
  'Salt, bus': { runner: false, bus: true },
  'Salt, runner': { runner: true, bus: false },
  'Salt alone': { runner: false, bus: false },
};

export interface Run {
  seed: number;
  deaths: number;
  sender: Sender;
  setup: keyof typeof SETUPS;
  /** A deliberate fault. */
  sabotage?: 'no witness' | 'events taken as in order' | 'DNS reads as empty';
}

/** Shares the deaths among every setup and kind of sender. Each has a fleet of its own. */
export function runsOf(seed: number, deaths: number): Run[] {
  const pairs = Object.keys(SETUPS).flatMap((setup) =>
    Object.keys(SENDERS).map((sender) => ({ setup, sender })),
  );
  return pairs.map((pair) => ({ seed, deaths: Math.ceil(deaths / pairs.length), ...pair }));
}

const START = Date.UTC(2025, 0, 1);

/** Lets a fleet live and die around sexton, and counts what comes of it. The same run always gives the same. */
export async function simulate(run: Run): Promise<Tally> {
  const { timeline, tally } = new World(run);
  const jitter = new Dice(run.seed, 'jitter');
  // Some of the product's code reads the clock and throws dice by itself.
  const real = { now: Date.now, random: Math.random };
  Date.now = () => timeline.now;
  Math.random = () => jitter.between(0, 999) / 1000;
  try {
    await timeline.run();
  } finally {
    Date.now = real.now;
    Math.random = real.random;
  }
  return tally;
}

class World {
  readonly timeline = new Timeline(START);
  readonly tally = new Tally(this.timeline);
  private readonly dns: MemoryDns;
  private readonly salt?: MemorySalt;
  private readonly minions?: Minions;
  private readonly sexton: Sexton;
  private readonly fleet: Fleet;
  private readonly dice: Record<'senders' | 'operator', Dice>;
  private readonly truths = new WeakMap<LedgerEvent, Truth>();
  private readonly awaitingOperator = new Set<string>();

  constructor(private readonly run: Run) {
    const { timeline, tally } = this;
    const { seed, setup, sender, sabotage } = run;
    const diceFor = (purpose: string) => new Dice(seed, `${setup} ${sender} ${purpose}`);
    this.dice = { senders: diceFor('senders'), operator: diceFor('operator') };
    this.dns = new MemoryDns(timeline, (name, address, type) => {
      tally.note(name, `sexton removes ${type} ${address}`);
      const machine = this.fleet.living.get(name);
      if (machine?.address === address) this.noteLoss(machine, `${type} ${address}`);
    });
    this.salt =
      SETUPS[setup] &&
      new MemorySalt(timeline, SETUPS[setup].runner, {
        onRemoval: (owner, what) => this.noteRemovalInSalt(owner, what),
        onKeyDeleted: (id) => this.minions.noteKeyDeleted(id),
        onPing: (machine, answers) => this.notePing(machine, answers),
      });
    if (sabotage === 'DNS reads as empty') this.dns.lookUp = async () => ({ kind: 'records', sets: [] });
    if (sabotage === 'no witness') this.salt.witness = undefined;

    this.sexton = wireSexton(
      timeline,
      { dns: this.dns, salt: this.salt },
      {
        onEvent: (name, event) => tally.note(name, describe(event)),
        onResult: (...args) => this.noteResult(...args),
      },
    );
    if (sabotage === 'events taken as in order') this.sexton.sources.get('ops').inOrder = true;

    const isOver = () => this.fleet.isOver;
    const fire = SETUPS[setup]?.bus ? followBus(timeline, this.salt, this.sexton, isOver) : () => {};
    this.minions = this.salt && new Minions(timeline, diceFor('minions'), this.salt, fire);
    this.fleet = new Fleet(timeline, diceFor('fleet'), run.deaths, {
      announce: (truth) => this.announce(truth),
      onBoot: (machine, isUnannounced) => {
        if (isUnannounced || !SENDERS[run.sender].address) this.dns.register(machine.name, machine.address);
        this.minions?.start(machine);
      },
      onDeath: (machine) => {
        tally.count('deaths', machine);
        timeline.after(2 * HOUR, () => this.lookForGhost('ghost after 2h', machine));
      },
      isMinion: (machine) => this.salt?.hears(machine),
      note: (name, line) => tally.note(name, `FLEET ${line}`),
    });
  }

  private announce(truth: Truth): void {
    const { timeline, sexton } = this;
    const { kind, machine } = truth;
    const incoming = announcementOf(truth, this.run.sender, timeline.now);
    if (kind === 'false death') this.tally.count('false deaths', machine);

    for (const delay of delaysOfEvent(this.dice.senders)) {
      timeline.after(delay, async () => {
        this.tally.note(machine.name, `SENDER ${kind} of ${machine.instanceId}`);
        const [{ id }] = await sexton.intake.accept(sexton.sources.get('ops'), [incoming]);
        this.truths.set(sexton.store.host(machine.name).events.get(id), truth);
        if (kind === 'creation') machine.isAnnounced = true;
        if (kind === 'false death') machine.isUnheard ??= true;
      });
    }
  }

  /** One missed ping bears out a death with the machine's own id, and the silence of a restart bears out any. */
  private notePing(machine: Machine, answers: boolean): void {
    if (machine.isUnheard === undefined) return;
    const isEnough = machine.state === 'restarting' || (machine.isUnheard && SENDERS[this.run.sender].id);
    machine.seemedDead ||= !answers && isEnough;
    if (answers) machine.isUnheard = false;
  }

  /** A revocation is meant to take the key and the cache, and any other drop the cache. */
  private noteRemovalInSalt(owner: Machine, what: 'key' | 'cache'): void {
    this.tally.note(owner.name, `sexton removes the ${what} of ${owner.instanceId}`);
    const isMeant = owner.mishap === 'key.revoked' || (owner.mishap === 'node.deleted' && what === 'cache');
    if (owner.state === 'dead' || isMeant) return;
    if (what === 'cache' && owner.wroteDuringFlush) this.tally.count('overtaken', owner);
    else this.noteLoss(owner, `its ${what}`);
  }

  private noteLoss(machine: Machine, value: string): void {
    const story = { host: machine.name, what: `${machine.instanceId} lost ${value}` };
    this.tally.count(this.kindOfLoss(machine), machine, story);
  }

  private kindOfLoss(machine: Machine): Count {
    const { name, address, seemedDead, isAnnounced } = machine;
    if (seemedDead) return 'seemed dead';
    if (this.salt?.entry(name).keys.accepted === machine) return 'lost';
    if (!isAnnounced) return 'unknown';

    // All that sexton has heard is a creation, and then the death of an unannounced predecessor at the same address.
    const truths = [...this.sexton.store.host(name).events.values()].flatMap(
      (event) => this.truths.get(event) ?? [],
    );
    const isFirstTrial = truths.every(
      (truth) =>
        truth.address === address && truth.kind === (truth.machine === machine ? 'creation' : 'death'),
    );
    return isFirstTrial && this.run.sender === 'name and address' ? 'first trial' : 'lost';
  }

  private noteResult(host: StoredHost, claims: string[], handler: string, result: Result): void {
    const { status, reason = '', derived } = result;
    // The product takes a call that a stand-in lacks for a passing fault.
    if (reason.includes('is not a function')) throw new Error(reason);
    if (!(status === 'pending' && (derived || reason === 'applying')))
      this.tally.note(host.name, `  ${handler} ${claims.map(shortId)}: ${status} ${reason}`);

    for (const id of claims) {
      if ((status === 'held' || status === 'failed') && !this.awaitingOperator.has(id)) {
        this.awaitingOperator.add(id);
        this.timeline.after(this.dice.operator.between(10 * MINUTE, HOUR), () => this.callOperator(host, id));
      }
      const claim = host.events.get(id);
      if (host.open.has(id) || statusOf(host, claim) !== 'done') continue;
      for (const machine of this.endedBy(claim, host)) this.lookForGhost('done with a ghost', machine);
    }
  }

  /** A death's own machine, or the dead ones that a creation or a suspected rebuild has retired. */
  private endedBy(claim: Claim, host: StoredHost): Machine[] {
    const truth = this.truths.get(claim);
    if (truth?.kind === 'death') return [truth.machine];
    if (claim.type !== 'instance.created' && claim.type !== 'rebuild.suspected') return [];
    const reading = ledgerOf(host.read()).interpretations.get(claim.id);
    const retired = reading?.kind === 'death' ? reading.lives : (reading?.replaced ?? []);
    return retired
      .map(
        ({ claims }) =>
          claims.flatMap(({ id }) => this.truths.get(host.events.get(id)) ?? []).at(-1)?.machine,
      )
      .filter((machine) => machine?.state === 'dead');
  }

  private async callOperator(stored: StoredHost, id: string): Promise<void> {
    this.awaitingOperator.delete(id);
    if (!stored.open.has(id)) return;
    const host = stored.read();
    const claim = stored.events.get(id);
    const [handler, stuck] =
      resultsOf(host, claim).find(([, { status, derived }]) => !derived && /held|failed/.test(status)) ?? [];
    if (!stuck) return;

    const truth = this.truths.get(claim);
    const living = this.fleet.living.get(host.name);
    const action = decisionOn(claim, host, living, (each) => this.truths.get(stored.events.get(each)));
    const what = `${action} ${shortId(id)}, a ${truth?.kind ?? claim.type}: ${handler} ${stuck.reason}`;
    this.tally.note(host.name, `OPERATOR ${what}`);
    this.tally.count(countOfHeld(claim, truth), claim, { host: host.name, what });
    await this.sexton.operator.carryOut({ action, scope: { event: id } });
  }

  private lookForGhost(count: 'done with a ghost' | 'ghost after 2h', machine: Machine): void {
    const { name, instanceId, addresses } = machine;
    const { keys = {}, cache = new Map() } = this.salt?.entry(name) ?? {};
    const isReused = (address: string) => this.fleet.lastAt.get(`${name} ${address}`) !== machine;
    const ghosts = [
      ...addresses.filter((address) => this.dns.links(name, address) && !isReused(address)),
      ...Object.keys(keys).filter((state) => keys[state] === machine),
      ...[...cache].filter(([, { writer }]) => writer === machine).map(([item]) => item),
    ];
    if (ghosts.length === 0) return;
    const story = { host: name, what: `${instanceId} left ${ghosts}` };
    this.tally.count(count === 'ghost after 2h' ? count : this.kindOfGhost(machine, ghosts), machine, story);
  }

  private kindOfGhost(machine: Machine, ghosts: string[]): Count {
    if (machine.seemedDead) return 'died twice';
    const host = this.sexton.store.host(machine.name);
    const announced = ledgerOf(host.read())
      .holders.flatMap(({ claims }) => claims)
      .filter(
        ({ id, instanceId }) => !instanceId && this.truths.get(host.events.get(id))?.machine === machine,
      )
      .flatMap(({ addresses }) => addresses);
    return ghosts.every((ghost) => announced.includes(ghost)) ? 'like a rebuild' : 'done with a ghost';
  }
}

function countOfHeld({ type, signs }: Claim, truth: Truth | undefined): Count {
  if (type === 'rebuild.suspected' && !(signs.creation && signs.holder)) return 'rebuilds held';
  if (truth?.kind === 'death' && truth.machine.seemedDead) return 'died twice';
  return truth?.kind === 'false death' ? 'false deaths held' : 'operator';
}

const shortId = (id: string) => id.slice(4, 9) + id.slice(12, 14);

function describe(event: LedgerEvent): string {
  if (!isClaim(event)) return `${event.type} ${event.targets.map(shortId)} ${event.diedBy ? 'split' : ''}`;
  const { id, type, source, addresses, instanceId = '', report } = event;
  const key = report?.mark ? `${report.tentative ? 'offered ' : ''}key ${report.mark.slice(0, 5)}` : '';
  return `${shortId(id)} ${type} from ${source} ${instanceId} ${addresses} ${key}`;
}
