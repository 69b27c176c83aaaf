import type { Logger } from 'pino';
import { Counter, type Registry } from 'prom-client';
import { backoff, type Repeating, repeat, withDeadline } from '../../async/waiting.js';
import type { NotifySettings } from '../../config/schema.js';
import type { Sink } from '../../contracts/system.js';
import { messageOf } from '../../model/errors.js';
import { type Clock, MINUTE, parseDuration, SECOND } from '../../model/time.js';
import type { Notice, Notices } from '../../store/notices.js';
import { sharedMetric } from '../../toolkit/metrics.js';
import { isOfStore } from '../monitoring/observer.js';
import { compose, forSlack, type MessageDependencies } from './message.js';
import { Receiver, SEND_TIMEOUT } from './receiver.js';

const LONGEST_BACKOFF = 2 * MINUTE;
const CLOCKS_MAY_DIFFER = 10 * SECOND;

interface NotifierDependencies extends MessageDependencies {
  notices: Notices;
  metrics: Registry;
  now: Clock;
  log: Logger;
}

/** Sends each notice until it is taken. Every worker runs this, on a timer of its own that no work waits for. */
export function startNotifying(settings: NotifySettings, dependencies: NotifierDependencies): Repeating {
  const { notices, metrics, clean, now, log } = dependencies;
  const receiver = new Receiver(settings, now);
  const stopping = new AbortController();
  const pace = {
    settle: parseDuration(settings.settle),
    every: parseDuration(settings.every),
    lease: SEND_TIMEOUT + 5 * SECOND,
    longestWait: LONGEST_BACKOFF + CLOCKS_MAY_DIFFER,
  };
  const attempts = sharedMetric(metrics, 'sexton_notifications_total', (common) => {
    return new Counter({ ...common, help: 'Attempts to send a notification.', labelNames: ['outcome'] });
  });
  for (const outcome of ['sent', 'failed']) attempts.inc({ outcome }, 0);

  async function deliver(notice: Notice): Promise<void> {
    const message = await compose(notice, dependencies);
    const body = JSON.stringify(settings.format === 'slack' ? forSlack(message, clean) : message);
    try {
      await receiver.send(notice.id, body, stopping.signal);
    } catch (error) {
      if (stopping.signal.aborted) return notices.putOff(notice, 0);
      attempts.inc({ outcome: 'failed' });
      log.warn({ attempt: notice.attempts, cause: messageOf(error) }, 'a notification will be sent again');
      return notices.putOff(notice, backoff(notice.attempts, LONGEST_BACKOFF));
    }
    attempts.inc({ outcome: 'sent' });
    log.info({ summary: message.data.summary }, 'notified');
    await notices.markSent(notice);
  }

  async function round(): Promise<void> {
    const notice = await notices.take(pace);
    if (notice) await deliver(notice);
  }

  const timer = repeat(Math.min(pace.settle, SECOND), round, (error) =>
    log.debug({ error: messageOf(error) }, 'a notification was cut short'),
  );
  return {
    stop() {
      stopping.abort();
      return withDeadline(timer.stop(), SECOND, 'Redis').catch(() => {});
    },
  };
}

/** For a source's sink. `describe` gives an error's text with no secret in it. */
export function outageNotes(
  source: string,
  notices: Notices,
  describe: (error: unknown) => string,
): Pick<Sink, 'noteListing'> {
  return {
    async noteListing(fault) {
      if (isOfStore(fault)) return;
      // Redis being away is reported elsewhere, and the next round tries again.
      await notices.noteListing(source, fault === undefined ? undefined : describe(fault)).catch(() => {});
    },
  };
}
