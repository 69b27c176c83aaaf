import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { OPS_TOKEN } from '../support/config.js';
import type { Stage } from './stage.js';
import type { Step } from './story.js';

/** Shorter than a pause, so that some events are stored after their sender has given up. */
const PATIENCE = 2000;
const RETRY_AFTER = 250;

/** Whoever announces the fleet's changes. Each delivery is tried until it is acknowledged. */
export class Senders extends EventEmitter<{ send: []; acknowledge: [] }> {
  /** The host of each event that was acknowledged, by sexton's id for it. */
  readonly acknowledged = new Map<string, string>();
  outstanding = 0;

  constructor(
    private readonly url: string,
    private readonly stage: Stage,
    private readonly signal: AbortSignal,
  ) {
    super();
  }

  /** Makes the step true at once, and announces it in the background. */
  enact(step: Step): void {
    const { fleet, chronicle } = this.stage;
    const { act, machine, deliveries } = step;
    const { holder, time } = fleet.enact(step);
    const type = act === 'destroy' ? 'instance.destroyed' : 'instance.created';
    chronicle.note('fleet', `${act} ${machine.name} ${machine.instanceId} ${machine.addresses.join(' ')}`);
    chronicle.count(`fleet: ${act}`);

    for (const { delay, id, omits } of deliveries) {
      const body = JSON.stringify({ type, id, time, ...machine, ...(omits && { [omits]: undefined }) });
      this.outstanding++;
      void this.deliver(body, delay).then((eventId) => {
        if (eventId === undefined) return;
        this.outstanding--;
        holder.acknowledgedAt ??= performance.now();
        this.acknowledged.set(eventId, machine.name);
        chronicle.note('sender', `${machine.name}: ${eventId} acknowledges ${body}`);
        chronicle.count('events: acknowledged');
        this.emit('acknowledge');
      });
    }
  }

  /** Gives sexton's id for the event, or nothing if the run ends first. */
  private async deliver(body: string, delay: number): Promise<string | undefined> {
    const { chronicle } = this.stage;
    for (await sleep(delay); !this.signal.aborted; await sleep(RETRY_AFTER)) {
      const reply = await this.post(body).catch(() => undefined);
      if (reply?.status === 200) return reply.body.events[0].id;
      if (reply && reply.status !== 503) chronicle.mishaps.push(`${body} got ${JSON.stringify(reply)}`);
      chronicle.count('events: sent again');
    }
    return undefined;
  }

  private async post(body: string) {
    this.emit('send');
    const response = await fetch(`${this.url}/hooks/ops`, {
      method: 'POST',
      headers: { authorization: `Bearer ${OPS_TOKEN}` },
      body,
      signal: AbortSignal.timeout(PATIENCE),
    });
    return { status: response.status, body: await response.json() };
  }
}
