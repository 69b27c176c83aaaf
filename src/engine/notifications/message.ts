import { count } from '../../model/text.js';
import { formatTime } from '../../model/time.js';
import { EXAMPLES, type Group, type Notice, type Outage } from '../../store/notices.js';
import type { EventReport, Reports } from '../reports/reports.js';

type Stuck = 'held' | 'failed';

interface Example extends Pick<EventReport, 'id' | 'type' | 'name' | 'instanceId'> {
  handler: string;
  reason: string | null;
}

type StuckWork = Omit<Group, 'examples'> & { examples: Example[] };

/** In the shape that Standard Webhooks recommends. */
interface Notification {
  type: 'sexton.attention';
  timestamp: string;
  data: Record<Stuck, StuckWork> & {
    /** Only sexton's own words and numbers. */
    summary: string;
    brakeTrippedAt: string | null;
    redisEmptiedAt: string | null;
    /** It counts hosts, and its examples are their names. */
    leftovers: Group;
    /** The sources whose listing has begun to fail, or is empty. */
    listings: { count: number; examples: Outage[] };
  };
}

export interface MessageDependencies {
  reports: Pick<Reports, 'events'>;
  clean(text: string): string;
}

export async function compose(
  notice: Notice,
  { reports, clean }: MessageDependencies,
): Promise<Notification> {
  async function describe(status: Stuck): Promise<StuckWork> {
    const { count, total, examples: ids } = notice[status];
    const examples = (await reports.events(ids)).flatMap((event): Example[] => {
      const result = event?.results.find((candidate) => candidate.status === status);
      if (!event || !result) return [];
      const { id, type, name, instanceId } = event;
      const reason = result.reason && clean(result.reason);
      return [{ id, type, name, instanceId, handler: result.handler, reason }];
    });
    return { count, total, examples };
  }

  const [held, failed] = await Promise.all([describe('held'), describe('failed')]);
  const brakeTrippedAt = notice.trippedAt === undefined ? null : formatTime(notice.trippedAt);
  const redisEmptiedAt = notice.emptiedAt === undefined ? null : formatTime(notice.emptiedAt);
  const listings = { count: notice.outages.length, examples: notice.outages.slice(0, EXAMPLES) };
  return {
    type: 'sexton.attention',
    timestamp: formatTime(notice.time),
    data: {
      summary: summaryOf(notice),
      brakeTrippedAt,
      redisEmptiedAt,
      held,
      failed,
      leftovers: notice.leftovers,
      listings,
    },
  };
}

function summaryOf(notice: Notice): string {
  return `sexton: ${[...aboutLoss(notice), ...aboutWork(notice), ...aboutListings(notice)].join(' ')}`;
}

function aboutLoss({ emptiedAt }: Notice): string[] {
  if (emptiedAt === undefined) return [];
  return [
    'Redis was found empty, so open work, the journal and pins are lost. "sexton sweep" finds the ghosts.',
  ];
}

function aboutListings({ outages }: Notice): string[] {
  if (outages.length === 0) return [];
  const what = count(outages.length, 'listing fails or is empty', 'listings fail or are empty');
  return [`${what}, so new and dead machines go unnoticed. "sexton check" tries each system.`];
}

function aboutWork({ trippedAt, held, failed, leftovers }: Notice): string[] {
  const inAll = (group: Group): string => (group.total > group.count ? ` (${group.total} in all)` : '');
  const parts = [
    trippedAt !== undefined && 'the brake has tripped',
    held.count > 0 && `${count(held.count, 'event is', 'events are')} held${inAll(held)}`,
    failed.count > 0 && `${count(failed.count, 'event has', 'events have')} failed${inAll(failed)}`,
  ].filter(Boolean);
  const commands = trippedAt === undefined ? [] : ['"sexton brake"'];
  if (held.count + failed.count > 0) commands.push('"sexton held"');
  if (leftovers.count > 0) {
    parts.push(`${count(leftovers.count, 'dead host has', 'dead hosts have')} leftovers${inAll(leftovers)}`);
    commands.push('"sexton leftovers"');
  }
  if (parts.length === 0) return [];
  const advice = `${commands.join(' and ')} ${commands.length > 1 ? 'list' : 'lists'} what waits for you`;
  return [`${parts.join('; ')}. ${advice}.`];
}

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

/**
 * Slack, and all that imitate it, find mentions and links in `text`, so that holds only sexton's own words.
 * What senders and systems wrote goes into `plain_text` blocks, which are shown as they are.
 */
export function forSlack({ data }: Notification, clean: MessageDependencies['clean']): object {
  const lines = (['failed', 'held'] as const).flatMap((status) =>
    data[status].examples.map((example) => clean(lineOf(status, example))),
  );
  lines.push(...data.leftovers.examples.map((name) => `leftovers: ${name}`));
  lines.push(...data.listings.examples.map(({ source, reason }) => `listing: ${source}: ${reason}`));
  return {
    text: data.summary,
    blocks: [data.summary, ...lines].map(plainSection),
    unfurl_links: false,
    unfurl_media: false,
  };
}

function lineOf(status: string, { id, name, instanceId, handler, reason }: Example): string {
  return `${status}: ${name ?? instanceId ?? id}, ${handler}: ${reason ?? 'no reason was given'}`;
}

function plainSection(line: string): object {
  const text = line.replace(/[&<>]/g, (character) => ENTITIES[character] ?? '');
  return { type: 'section', text: { type: 'plain_text', text, emoji: false } };
}
