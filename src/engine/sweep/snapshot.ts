import { setImmediate as nextTurn } from 'node:timers/promises';
import type { AddressEntry, Context } from '../../contracts/handler.js';
import { messageOf } from '../../model/errors.js';
import { hostNameOf } from '../../model/names.js';
import type { RunningHandler } from '../handlers.js';
import { suspicionOfStale } from '../intake/survey.js';
import { SweepError } from './fleet.js';

/** The process that sweeps also takes in events, which must not wait for it. */
const ENTRIES_A_TURN = 2000;

/** All that the systems hold. */
export interface Snapshot {
  byHost: ItemsByHost;
  /** The round-robin names among them. */
  pools: { host: string; item: SweepItem }[];
  entries: number;
  /** Why one of the systems is more likely at fault than its entries. */
  suspicion?: string;
}

interface SnapshotOptions {
  context: Context;
  domain: string | undefined;
  progress(message: string): void;
}

/** One system that cannot be read ends the sweep: what it holds may be the only sign that a host is alive. */
export async function takeSnapshot(
  handlers: RunningHandler[],
  { context, domain, progress }: SnapshotOptions,
): Promise<Snapshot> {
  const snapshot: Snapshot = { byHost: new ItemsByHost(handlers), pools: [], entries: 0 };

  async function survey(running: RunningHandler): Promise<void> {
    let [total, stale] = [0, 0];
    for await (const entry of running.handler.survey?.(context) ?? []) {
      if (++total % ENTRIES_A_TURN === 0) await nextTurn();
      if (entry.stale !== undefined) stale++;
      const host = hostNameOf(entry.spelling, domain);
      if (host === undefined) continue;
      const item: SweepItem = { running, entry };
      snapshot.byHost.add(host, item);
      if (item.entry.isPool) snapshot.pools.push({ host, item });
    }
    const suspicion = suspicionOfStale(stale, total);
    snapshot.suspicion ??= suspicion && `${running.name}: ${suspicion}`;
    snapshot.entries += total;
    const blindSpot = await running.handler.blindSpot?.();
    progress(`${running.name}: ${total} entries${blindSpot ? `; ${blindSpot}` : ''}`);
  }

  const surveys = handlers
    .filter(({ handler }) => handler.survey)
    .map((running) =>
      survey(running).catch((error: unknown) => {
        throw new SweepError(
          `${running.name} could not list what ${running.system} holds: ${messageOf(error)}`,
        );
      }),
    );
  await Promise.all(surveys);
  return snapshot;
}

/** A name that has only an orphaned PTR, say, is no host, and years of those would hide a short inventory. */
export function hostsInScope({ byHost }: Snapshot, isInScope: (name: string) => boolean): number {
  let hosts = 0;
  for (const name of byHost.keys()) if (isInScope(name) && byHost.hasMachine(name)) hosts++;
  return hosts;
}

/** Stands for a host's short name. JSON never holds it unescaped. */
const SHORT_NAME = '\0';
const TEXTS_REMEMBERED = 1000;

export interface SweepItem {
  running: RunningHandler;
  entry: AddressEntry;
}

/** Whether it is what a system has for a machine. */
export function isMachines({ entry }: SweepItem): boolean {
  return entry.oddity === undefined && !entry.isPool;
}

/**
 * The entries of a whole fleet, which as objects would take over a kilobyte a host. Most differ from the next host's
 * only in the name, so each is kept as its handler's number and JSON with the name left out, and equal texts are kept once.
 */
class ItemsByHost {
  private readonly textsByHost = new Map<string, string[]>();
  private readonly recentTexts = new Map<string, string>();
  /** The names that have only oddities or pools. */
  private readonly machineless = new Set<string>();
  /** The handlers, by their numbers, that have given an entry with addresses. */
  private readonly addressing = new Set<number>();

  constructor(private readonly handlers: RunningHandler[]) {}

  add(host: string, item: SweepItem): void {
    const handler = this.handlers.indexOf(item.running);
    const earlier = this.textsByHost.get(host);
    if (isMachines(item)) this.machineless.delete(host);
    else if (!earlier) this.machineless.add(host);
    if (item.entry.addresses) this.addressing.add(handler);

    const pieces = JSON.stringify(item.entry).split(shortNameOf(host));
    pieces[0] = `${handler}${pieces[0]}`;
    const text = this.shared(pieces.join(SHORT_NAME));
    // `push` would leave room for sixteen more at every host.
    this.textsByHost.set(host, earlier?.concat(text) ?? [text]);
  }

  /** In the order in which they were added. The host is then forgotten. */
  take(host: string): SweepItem[] {
    const texts = this.textsByHost.get(host) ?? [];
    this.textsByHost.delete(host);
    return texts.map((text) => this.unpack(host, text));
  }

  /** At least those of its items that have addresses. */
  withAddresses(host: string): SweepItem[] {
    const texts = this.textsByHost.get(host) ?? [];
    return texts
      .filter((text) => this.addressing.has(handlerIn(text)))
      .map((text) => this.unpack(host, text));
  }

  hasMachine(host: string): boolean {
    return this.textsByHost.has(host) && !this.machineless.has(host);
  }

  keys(): Iterable<string> {
    return this.textsByHost.keys();
  }

  private unpack(host: string, text: string): SweepItem {
    const json = text.slice(text.indexOf('{')).replaceAll(SHORT_NAME, shortNameOf(host));
    return { running: this.handlers[handlerIn(text)] as RunningHandler, entry: JSON.parse(json) };
  }

  private shared(text: string): string {
    const known = this.recentTexts.get(text);
    if (known !== undefined) return known;
    if (this.recentTexts.size >= TEXTS_REMEMBERED) this.recentTexts.clear();
    this.recentTexts.set(text, text);
    return text;
  }
}

function handlerIn(text: string): number {
  return Number.parseInt(text, 10);
}

function shortNameOf(host: string): string {
  const dot = host.indexOf('.');
  return dot < 0 ? host : host.slice(0, dot);
}
