import type { OverviewReport, SourceHealth, SystemHealth } from '../engine/reports/overview.js';
import { ago, counted, duration, figure, list, since } from './format.js';
import type { Tone } from './parts.js';

/** Work usually takes seconds. */
const LATE_AFTER = 5 * 60_000;

interface Headline {
  tone: Tone;
  headline: string;
  detail: string;
}

export function isLate(oldestPending: string | null): oldestPending is string {
  return oldestPending !== null && since(oldestPending) > LATE_AFTER;
}

export function failingParts({ systems, sources }: OverviewReport): (SystemHealth | SourceHealth)[] {
  return [...systems, ...sources].filter(({ health }) => health === 'failing');
}

/** All that is wrong, the gravest first. The overview, Stuck and the tab's title go by this one list. */
export function troublesOf(overview: OverviewReport): string[] {
  const { status, stuck, oldestPending } = overview;
  const failing = failingParts(overview).map(({ name }) => name);
  return [
    stuck.events > 0 && `${counted(stuck.events, 'event needs', 'events need')} attention`,
    failing.length > 0 && `${list(failing)} ${failing.length === 1 ? 'is' : 'are'} failing`,
    status.failingSearches.length > 0 && 'The search for leftovers is failing',
    status.brake.tripped && 'The brake holds every removal',
    status.paused && 'All work is paused',
    isLate(oldestPending) && `Work has been waiting for ${duration(since(oldestPending))}`,
  ].filter((trouble) => trouble !== false);
}

/** For the tab's title and the navigation: how many events need attention, or "!" if something else is wrong. */
export function troubleMark(overview: OverviewReport): string | undefined {
  if (overview.stuck.events > 0) return figure(overview.stuck.events);
  return troublesOf(overview).length > 0 ? '!' : undefined;
}

/** Is anything stuck? The gravest answer is the headline, and the others follow it. */
export function headlineOf(overview: OverviewReport): Headline {
  const { status, stuck } = overview;
  const [headline, ...others] = troublesOf(overview);
  const failing = failingParts(overview);
  const lastFailure = failing
    .flatMap(({ lastFailure }) => lastFailure ?? [])
    .sort()
    .at(-1);
  const idle = stuck.events > 0 ? 'No other work is open' : 'No work is open';
  const sentences = [
    ...others,
    lastFailure && `The latest failure was ${ago(lastFailure)}`,
    status.pending > 0 ? `${counted(status.pending, 'event is', 'events are')} pending` : idle,
    status.leftovers > 0 && `Dead hosts have ${counted(status.leftovers, 'leftover')}`,
  ];
  const detail = `${sentences.filter(Boolean).join('. ')}.`;
  if (headline === undefined) return { tone: 'good', headline: 'Nothing is stuck', detail };
  return { tone: stuck.failed > 0 || failing.length > 0 ? 'bad' : 'warn', headline, detail };
}
