import { batched, shared } from '../async/batch.js';
import { isOperators, pointerToDecision } from '../model/audit.js';
import type { Claim } from '../model/events.js';
import { waitingRoomOf } from '../model/host.js';
import { type Clock, DAY } from '../model/time.js';
import { lineOf } from './audit-lines.js';
import { type Connection, StoreUnavailableError } from './connection.js';
import { commonInput, decodeWakes, Texts, type Wake } from './encoding.js';
import { keys } from './keys.js';
import type { Replicas } from './replicas.js';

/** How long a sender's event id is recognised as a duplicate. */
const SENDER_IDS_FOR = 7 * DAY;

/** Keeps a script call short. One request is stored whole, even if it is larger. */
const FILINGS_A_CALL = 128;

/** The calls in one round of spreading, after which its hosts are woken. */
const CALLS_A_ROUND = 64;

/** A host is read in one script. With this many times `eventsPerName` at hand, it takes no more repeats. */
const REPEATS_FACTOR = 4;

export interface IntakeRules {
  backlogLimit: number;
  eventsPerName?: number;
  /** By handler, those whose work on a claim it waits for. */
  leaders: Record<string, string[]>;
}

/**
 * Who brings events, which decides the limits. sexton's `own` writes have none, as they are how work drains. A `listener`
 * delivers in order, so one full name would hold up all the others: only the backlog stops it.
 */
export type Bearer = 'own' | 'listener' | 'sender';

export interface NewClaim {
  claim: Claim;
  name?: string;
  /** The sender's id for it, with the scope in which that is unique. */
  senderKey?: string;
}

/** A name for an instance id, from a system that knows. */
export interface Naming {
  instanceId: string;
  name: string;
  /** The event whose look-up found it. */
  askedFor: string;
  /** It may not be the host name of that event's machine, so it counts only if the id has no other. */
  isGuess: boolean;
}

export interface Filing {
  /** For a duplicate, the id of the first delivery. */
  id: string;
  /** The first few. None for the echo of one of sexton's own removals, which is not stored. */
  hosts: string[];
  duplicate: boolean;
  /** Why it was not stored. */
  refusal?: Refusal;
}

/**
 * Its name has too many different events, or too many in all; or too many events wait for a name already.
 * One is `withheld` if another of its request is refused, and it would not be safe to repeat.
 */
export type Refusal = 'full' | 'repeats' | 'unresolved' | 'withheld';

interface Appended {
  filings: Filing[];
  wakes: Wake[];
  /** Some filing by instance id is owed, and left to `resumeSpreading`. */
  isUnfinished: boolean;
}

/** Goes on with filing the events that have only an instance id under that id's names. */
interface Spreading {
  spreads: true;
}

interface Request {
  items: (NewClaim | Naming | Spreading)[];
  backlog?: number;
  eventsPerName?: number;
  repeatsPerName?: number;
}

type FilingReply = Refusal | [id: string, hosts: string[], duplicate: number];

type AppendReply = 'backlog' | 'names' | [filings: FilingReply[], wakes: string[], isUnfinished: number];

/** Files new events under their hosts. Concurrent calls share a round trip, and so an fsync. */
export class Filer {
  constructor(
    private readonly connection: Connection,
    private readonly replicas: Replicas,
    private readonly now: Clock,
    private readonly rules: IntakeRules,
  ) {}

  /** Stores one request's claims, all or none. If a limit refuses only some, it stores those that are safe to repeat. */
  append(items: (NewClaim | Naming)[], bearer: Bearer = 'own'): Promise<Appended> {
    const eventsPerName = bearer === 'sender' ? this.rules.eventsPerName : undefined;
    return this.appendOne({
      items,
      backlog: bearer === 'own' ? undefined : this.rules.backlogLimit,
      eventsPerName,
      repeatsPerName: eventsPerName && eventsPerName * REPEATS_FACTOR,
    });
  }

  /** Does a round of the filing that any process has left unfinished. The workers' timer sees to the rest. */
  readonly resumeSpreading = shared(() => this.spread());

  /** Does all the filing that is owed now. It does not wait for what senders add meanwhile to the events being spread. */
  async finishSpreading(): Promise<Wake[]> {
    const rounds: Wake[][] = [];
    while ((await this.connection.use((redis) => redis.exists(keys.emptying))) > 0)
      rounds.push(await this.resumeSpreading());

    const events = await this.connection.use((redis) => redis.hkeys(keys.spreading));
    while ((await this.areSpreading(events)).includes(true)) rounds.push(await this.resumeSpreading());
    return rounds.flat();
  }

  /** Whether each event has yet to be filed under some of its id's names. */
  async areSpreading(events: string[]): Promise<boolean[]> {
    return (await this.connection.valuesOf(keys.spreading, events)).map((claim) => claim !== null);
  }

  private readonly appendOne = batched((requests: Request[]) => this.appendAll(requests), {
    size: FILINGS_A_CALL,
    weigh: ({ items }) => (items.some((item) => 'spreads' in item) ? FILINGS_A_CALL : items.length),
    enough: 32,
    concurrency: 4,
  });

  /** A piece at a time, so that other senders' events get in between. */
  private async spread(): Promise<Wake[]> {
    const wakes: Wake[] = [];
    let isUnfinished =
      (await this.connection.use((redis) => redis.exists(keys.spreading, keys.emptying))) > 0;
    for (let calls = 0; isUnfinished && calls < CALLS_A_ROUND; calls++) {
      const piece = await this.appendOne({ items: [{ spreads: true }] });
      wakes.push(...piece.wakes);
      isUnfinished = piece.isUnfinished;
    }
    return wakes;
  }

  private async appendAll(requests: Request[]): Promise<(Appended | Error)[]> {
    const texts = new Texts();
    const input = {
      ...commonInput(this.now()),
      leaders: this.rules.leaders,
      senderIdsFor: SENDER_IDS_FOR,
      namelessFilings: FILINGS_A_CALL,
      requests: requests.map((request) => ({
        ...request,
        items: request.items.map((item) => encodeItem(item, texts)),
      })),
    };
    const replies = await this.replicas.confirm(() =>
      this.connection.run<AppendReply[]>('append', input, texts),
    );
    return replies.map((reply) => {
      const full = `the backlog is at its limit of ${this.rules.backlogLimit}`;
      if (reply === 'backlog') return new StoreUnavailableError(`${full} open events`);
      if (reply === 'names') {
        return new StoreUnavailableError(
          `${full} names to file events under; send fewer at once that have only a much reused instance id`,
        );
      }
      const [filings, wakes, isUnfinished] = reply;
      return {
        filings: filings.map(decodeFiling),
        wakes: decodeWakes(wakes),
        isUnfinished: isUnfinished === 1,
      };
    });
  }
}

function decodeFiling(reply: FilingReply): Filing {
  if (typeof reply === 'string') return { id: '', hosts: [], duplicate: false, refusal: reply };
  const [id, hosts, duplicate] = reply;
  return { id, hosts, duplicate: duplicate === 1 };
}

function encodeItem(item: NewClaim | Naming | Spreading, texts: Texts): object {
  if ('spreads' in item) return item;
  if (!('claim' in item)) return { waitingRoom: waitingRoomOf(item.instanceId), ...item };
  const { claim, name, senderKey } = item;
  return {
    text: texts.add(JSON.stringify(claim)),
    name,
    waitingRoom: claim.instanceId === undefined ? undefined : waitingRoomOf(claim.instanceId),
    senderKey,
    auditLine: name !== undefined && isOperators(claim) ? lineOf(pointerToDecision(name, claim)) : undefined,
  };
}
