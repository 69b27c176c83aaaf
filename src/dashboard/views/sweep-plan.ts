import type { Ghost, SweepOutcome } from '../../model/ghosts.js';
import { linkTo } from '../address.js';
import { api, hasStatus } from '../api.js';
import { confirm } from '../confirm.js';
import { type Content, h, type Tag } from '../dom.js';
import { counted, figure, sentenceOf } from '../format.js';
import { refreshPage } from '../live.js';
import { actionButton, badge, muted, panel, type Tone, table } from '../parts.js';
import { handlerRow, plannedLine } from '../results.js';
import { mayAct } from '../session.js';

type Finding = SweepOutcome['ghosts'][number];

const ACTIONS: Record<Ghost['action'], Tone> = { remove: 'warn', repair: 'busy', report: 'plain' };

/** Keeps which hosts are ticked for as long as the tab, through reloads and later sweeps. */
const CHOICE_KEY = 'sexton-sweep-choice';

/** A box that has been clicked ignores its attribute, so each is drawn afresh when all are set at once. */
let drawing = 0;

/** The findings, which are also the plan. A host goes into it or stays out as a whole. */
export function findingsPanel(sweep: SweepOutcome): Tag {
  const { ghosts, counts } = sweep;
  const listed = new Set(ghosts.map(({ action, host }) => `${action} ${host}`)).size;
  const isCut = listed < counts.remove + counts.repair + counts.report;
  // The cut may have fallen among the last host's findings.
  const last = isCut && ghosts.at(-1)?.action !== 'report' ? ghosts.at(-1)?.host : undefined;
  const plan = ghosts.filter(({ action, event, host }) => action !== 'report' && !event && host !== last);
  const firsts = new Set(plan.filter(({ host }, index) => plan[index - 1]?.host !== host));
  const boxes = mayAct() && plan.length > 0;
  const hosts = hostsOf(plan);
  const chosen = chosenAmong(hosts);
  const boxFor = (ghost: Finding): Content =>
    firsts.has(ghost) && checkbox(ghost.host, chosen.has(ghost.host), hosts);

  return panel(
    'Findings',
    muted(isCut ? `the first ${figure(ghosts.length)}; "sexton sweep" lists all` : 'as they were then'),
    boxes && planBar(sweep, plan),
    table(ghosts, ({ action, host, handler, changes }) => `${action} ${host} ${handler} ${changes[0]?.key}`, [
      ...(boxes ? [{ title: 'Apply', cell: boxFor }] : []),
      { title: 'Action', cell: actionOf },
      { title: 'Host', kind: 'wide', cell: findLink },
      { title: 'Handler', kind: 'wide', cell: ({ handler }) => handler },
      { title: 'Evidence and changes', cell: describe },
    ]),
  );
}

function hostsOf(ghosts: Ghost[]): string[] {
  return [...new Set(ghosts.map(({ host }) => host))];
}

/** All, until the operator first chooses. From then on, a host that a later sweep adds is not ticked. */
function chosenAmong(hosts: string[]): Set<string> {
  const stored = sessionStorage.getItem(CHOICE_KEY);
  if (stored === null) return new Set(hosts);
  const chosen = new Set(JSON.parse(stored) as string[]);
  return new Set(hosts.filter((host) => chosen.has(host)));
}

function chooseOnly(hosts: Iterable<string>): void {
  sessionStorage.setItem(CHOICE_KEY, JSON.stringify([...hosts]));
}

function planBar(sweep: SweepOutcome, plan: Ghost[]): Tag {
  const hosts = hostsOf(plan);
  const chooseAll = (isChosen: boolean) => (): void => {
    drawing++;
    chooseOnly(isChosen ? hosts : []);
    refreshPage();
  };
  return h(
    'div.plan-bar',
    { key: 'plan' },
    h(
      'span.muted',
      { role: 'status' },
      `${figure(chosenAmong(hosts).size)} of ${counted(hosts.length, 'host')} chosen`,
    ),
    h(
      'div.actions',
      {},
      actionButton('Choose all', chooseAll(true)),
      actionButton('Choose none', chooseAll(false)),
      actionButton('Apply the plan', () => apply(sweep, plan)),
    ),
  );
}

function checkbox(host: string, checked: boolean, hosts: string[]): Tag {
  const onchange = ({ target }: Event): void => {
    const chosen = chosenAmong(hosts);
    if (target instanceof HTMLInputElement && target.checked) chosen.add(host);
    else chosen.delete(host);
    chooseOnly(chosen);
    refreshPage();
  };
  const attributes = { key: drawing, type: 'checkbox', autocomplete: 'off', checked, onchange };
  return h('label.choice', {}, h('input', { ...attributes, 'aria-label': `Apply to ${host}` }));
}

function apply({ began, forced = false, compared }: SweepOutcome, plan: Ghost[]): Promise<void> {
  const chosen = chosenAmong(hostsOf(plan));
  const ghosts = plan.filter(({ host }) => chosen.has(host));
  const hosts = hostsOf(ghosts);
  return confirm({
    title: `Apply the plan to ${counted(hosts.length, 'host')}?`,
    consequence:
      'It sweeps again, and makes only those of these changes that it finds again. The brake does not hold them. A restore undoes a removal.',
    isDestructive: true,
    preview: () =>
      hosts.length === 0
        ? { details: h('p.footnote', {}, 'No host is chosen.') }
        : { verb: 'Apply', details: hosts.map((host) => changesTo(host, ghosts)) },
    async act(reason) {
      const sizes = { entries: compared?.entries ?? 0, inScope: compared?.inScope ?? 0 };
      const { events } = await api
        .applySweep({ format: 1, began, forced, ...sizes, ghosts }, reason)
        .catch(explainStop);
      return events.length > 0
        ? `The plan was applied, as ${counted(events.length, 'event')}.`
        : 'Nothing was applied: the new sweep found none of these changes.';
    },
  });
}

/** The dialog takes a 409 for a plan that has changed. Here it is a sweep that stopped, and its reason must be shown. */
function explainStop(error: unknown): never {
  throw hasStatus(error, 409)
    ? new Error(`Nothing was applied, as the new sweep stopped. ${sentenceOf(error)}`)
    : error;
}

function changesTo(host: string, ghosts: Ghost[]): Tag {
  const rows = ghosts
    .filter((ghost) => ghost.host === host)
    .map(({ handler, action, changes }) =>
      handlerRow(handler, badge(action, ACTIONS[action]), changes.map(plannedLine)),
    );
  return h('article.card', { key: host }, h('h3', {}, host), h('div.results', {}, rows));
}

function actionOf({ action, event }: Finding): Tag {
  if (!event) return badge(action, ACTIONS[action]);
  return h('a', { href: linkTo(['events', event]) }, badge('applied', 'good'));
}

/** A ghost has no timeline until an event names it, so its link shows what the systems hold. */
function findLink({ host }: Ghost): Tag {
  return h('a.name', { href: linkTo(['find', host]) }, host);
}

function describe(ghost: Ghost): Content {
  return [
    h('p.narrow', {}, findLink(ghost), ' ', muted(ghost.handler)),
    h('p.why', {}, ghost.evidence),
    ghost.changes.map(({ summary }) => h('p.change', {}, summary)),
  ];
}
