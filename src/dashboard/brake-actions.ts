import type { BrakeReport } from '../engine/reports/brake.js';
import type { BRAKE_HOLDS } from '../model/brake.js';
import { api } from './api.js';
import { confirm, type Preview } from './confirm.js';
import { outcomeOf, WORDING } from './decisions.js';
import { h } from './dom.js';
import { counted, duration, figure } from './format.js';
import { table } from './parts.js';
import { eventsCoveredBy, eventsIn, groupList, groupsOf, readWork } from './work-groups.js';

/** The page can import only types from the service, and this one keeps the two alike. */
const BRAKE_REASON: typeof BRAKE_HOLDS = 'the brake holds it';

/** What one source has at the brake: hosts that are gone, and events that are held or pending. */
export interface SourceShare {
  source: string;
  gone: BrakeReport['gone']['sources'][number] | undefined;
  held: number;
  pending: number;
}

/** The largest first, which is the likeliest to be at fault. */
export function sharesOf({ gone, held, pending }: BrakeReport): SourceShare[] {
  const sources = new Set([gone, held, pending].flatMap((each) => each.sources.map(({ source }) => source)));
  const sizeOf = (share: SourceShare): number => (share.gone?.hosts ?? 0) + share.held + share.pending;
  return [...sources]
    .map((source) => {
      const isOwn = (each: { source: string }): boolean => each.source === source;
      return {
        source,
        gone: gone.sources.find(isOwn),
        held: held.sources.find(isOwn)?.events ?? 0,
        pending: pending.sources.find(isOwn)?.events ?? 0,
      };
    })
    .sort((a, b) => sizeOf(b) - sizeOf(a));
}

export function releaseShare(source: string): Promise<void> {
  return confirm({
    title: `Release what the brake holds from ${source}?`,
    consequence:
      'These hosts are then cleaned up. The other guards still apply, and the brake stays as it is.',
    isDestructive: true,
    async preview() {
      const { events } = await readWork('held', source);
      const groups = groupsOf(
        events,
        ({ status, reason }) => status === 'held' && !!reason?.startsWith(BRAKE_REASON),
      );
      if (groups.length === 0) return { details: h('p.footnote', {}, 'There is nothing to release.') };
      return {
        verb: `Release ${eventsIn(groups)}`,
        details: groupList(groups),
        covers: new Set(eventsCoveredBy(groups)),
      };
    },
    act: async (reason) => outcomeOf('release', await api.releaseBrake(source, reason)),
  });
}

export function discardShare(source: string): Promise<void> {
  return confirm({
    title: `Discard the held and pending removals from ${source}?`,
    consequence: `${WORDING.discard.consequence} Any more that this source sends before you confirm are taken too. The brake stays as it is.`,
    async preview() {
      const report = await api.brake(source);
      const events = report.held.events + report.pending.events;
      return {
        verb: events > 0 ? `Discard ${counted(events, 'event')}` : undefined,
        details: sharesTable(report),
      };
    },
    act: async (reason) => outcomeOf('discard', await api.discardBrake(source, reason)),
  });
}

export function resetBrake({ machines, per }: BrakeReport): Promise<void> {
  return confirm({
    title: 'Reset the brake?',
    consequence: `New events then pass it again, up to ${counted(machines, 'host')} in ${duration(per)}, so stop a faulty sender first. What it holds stays held, and what is gone stays gone.`,
    isDestructive: true,
    preview: async () => ({ verb: 'Reset the brake', details: sharesTable(await api.brake()) }),
    async act(reason) {
      const { trip } = await api.resetBrake(reason);
      return trip === 'reset' ? 'The brake is reset.' : 'The brake had been reset already.';
    },
  });
}

function sharesTable(report: BrakeReport): Preview['details'] {
  const shares = sharesOf(report);
  if (shares.length === 0) return h('p.footnote', {}, 'Nothing is gone, held or pending.');
  return table(shares, ({ source }) => source, [
    { title: 'Source', cell: ({ source }) => h('strong', {}, source) },
    { title: 'Gone', kind: 'end', cell: ({ gone }) => figure(gone?.hosts ?? 0) },
    { title: 'Held', kind: 'end', cell: ({ held }) => figure(held) },
    { title: 'Pending', kind: 'end', cell: ({ pending }) => figure(pending) },
  ]);
}
