import type { BrakeReport } from '../../engine/reports/brake.js';
import { linkTo } from '../address.js';
import { api } from '../api.js';
import { discardShare, releaseShare, resetBrake, type SourceShare, sharesOf } from '../brake-actions.js';
import { type Content, h, type Tag } from '../dom.js';
import { counted, duration, figure, list } from '../format.js';
import { actionButton, empty, heading, hostLink, muted, panel, stats, table, timeAt } from '../parts.js';
import { pauseButton } from '../pause.js';
import { confirmRestore } from '../restore.js';

/** A burst from its start to its end: what went before the brake tripped, what it holds, and what is still to come. */
export async function brakeView(): Promise<Content> {
  const report = await api.brake();
  const { tripped, paused, gone } = report;
  const cards = sharesOf(report).map((share) => sourceCard(share, paused));
  return [
    heading(
      h(
        `span.verdict.${tripped ? 'warn' : 'good'}`,
        {},
        tripped ? 'The brake has tripped' : 'The brake is clear',
      ),
      leadOf(report),
      !paused && pauseButton(),
      tripped && actionButton('Reset the brake', () => resetBrake(report)),
    ),
    figures(report),
    panel(
      'By source',
      cards.length > 0 && muted('Discard and restore for a faulty sender; release for a sound one.'),
      cards.length > 0 ? cards : empty('Nothing to decide', tripped ? 'The brake can be reset.' : ''),
    ),
    gone.total > 0 && gonePanel(gone),
  ];
}

function leadOf({ machines, per, trippedAt, resetAt, allowance }: BrakeReport): Content {
  return [
    trippedAt && ['It tripped at ', timeAt(trippedAt), '. '],
    resetAt && ['It was reset at ', timeAt(resetAt), '. '],
    `At most ${counted(machines, 'host')} may lose entries in ${duration(per)}.`,
    allowance && [
      ` Until `,
      timeAt(allowance.until),
      `, ${figure(allowance.left)} more are allowed past it.`,
    ],
  ];
}

function figures({ gone, held, pending, paused }: BrakeReport): Tag {
  return stats(
    {
      label: 'Already gone',
      value: figure(gone.total),
      note: 'hosts that lost entries',
      tone: gone.total > 0 && 'bad',
    },
    {
      label: 'Held',
      value: figure(held.events),
      note: 'events that it stopped',
      tone: held.events > 0 && 'warn',
      href: linkTo(['stuck'], { status: 'held' }),
    },
    {
      label: 'Pending',
      value: figure(pending.events),
      note: paused ? 'removals that are paused' : 'removals on their way',
      tone: pending.events > 0 && 'busy',
      href: linkTo(['stuck'], { status: 'pending' }),
    },
  );
}

function sourceCard({ source, gone, held, pending }: SourceShare, isPaused: boolean): Tag {
  const count = (events: number, status: string): Content =>
    events > 0 && h('a', { href: linkTo(['stuck'], { status, source }) }, `${figure(events)} ${status}`);
  const about = `from ${source}`;
  const spared = gone ? gone.hosts - gone.restorable : 0;
  return h(
    'article.card',
    { key: source },
    h(
      'header',
      {},
      h(
        'div',
        {},
        h('h3', {}, source),
        h(
          'p.facts',
          {},
          gone && h('span', {}, `${counted(gone.hosts, 'host')} gone`),
          count(held, 'held'),
          count(pending, 'pending'),
        ),
      ),
      h(
        'div.actions',
        {},
        held + pending > 0 && actionButton('Discard', () => discardShare(source), about),
        !!gone?.restorable &&
          actionButton('Restore', () => confirmRestore({ source, since: gone.since }, isPaused), about),
        held > 0 && actionButton('Release', () => releaseShare(source), about),
      ),
    ),
    spared > 0 &&
      muted(
        `${counted(spared, 'host')} cannot be restored: a successor has the name, or another source has announced the death too.`,
      ),
  );
}

function gonePanel({ total, hosts }: BrakeReport['gone']): Tag {
  return panel(
    'Already gone',
    muted(
      total > hosts.length ? `the first ${figure(hosts.length)} of ${figure(total)}` : 'and not restored',
    ),
    table(hosts, ({ name }) => name, [
      { title: 'Host', cell: ({ name }) => hostLink(name) },
      { title: 'Source', cell: ({ sources }) => list(sources) },
      { title: 'Removed', kind: 'wide end', cell: ({ time }) => muted(timeAt(time)) },
    ]),
  );
}
