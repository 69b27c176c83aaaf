import type { EventSummary } from '../engine/reports/reports.js';
import type { Status } from '../model/results.js';
import { linkTo } from './address.js';
import { type Content, h, type Tag } from './dom.js';
import { ago, moment } from './format.js';
import { mayAct } from './session.js';

/** Colour is kept for meaning, and never carries it alone. */
export type Tone = 'good' | 'warn' | 'bad' | 'busy' | 'rest' | 'trial' | 'plain';

export const TONES: Record<Status, Tone> = {
  done: 'good',
  held: 'warn',
  unresolved: 'warn',
  failed: 'bad',
  pending: 'busy',
  planned: 'trial',
  partial: 'rest',
  skipped: 'plain',
};

export function badge(text: string, tone: Tone): Tag {
  return h(`span.badge.${tone}`, {}, text);
}

export function statusBadge(status: Status): Tag {
  return badge(status, TONES[status]);
}

export function dot(text: string, tone: Tone): Tag {
  return h(`span.dot.${tone}`, {}, text);
}

export function muted(...content: Content[]): Tag {
  return h('span.muted', {}, content);
}

/** Ids and addresses. */
export function literals(texts: (string | null)[]): Tag {
  return h('span.literal', {}, texts.filter((text) => text !== null).join(', '));
}

/** An id may have hundreds of characters, and in a table it gets one line. */
export function clipped(content: Content, title: string): Tag {
  return h('span.clipped', { title }, h('bdi', {}, content));
}

export function clippedIds(ids: (string | null)[]): Content {
  return ids.map((id) => id !== null && clipped(literals([id]), id));
}

export function timeAgo(time: string): Tag {
  return h('time', { datetime: time, title: moment(time) }, ago(time));
}

export function timeAt(time: string): Tag {
  return h('time', { datetime: time, title: ago(time) }, moment(time));
}

export function hostLink(name: string): Tag {
  return h('a.name', { href: linkTo(['hosts', name]) }, name);
}

/** An event that has no host yet is known by its instance id. */
export function subjectLink({ id, name, instanceId }: EventSummary): Tag {
  return name === null ? h('a.name', { href: linkTo(['events', id]) }, instanceId ?? id) : hostLink(name);
}

/** A token that only reads is offered nothing to press. */
export function actionButton(label: string, onclick: () => void, about?: string): Content {
  const attributes = { key: label, type: 'button', onclick, 'aria-label': about && `${label} ${about}` };
  return mayAct() && h('button', attributes, label);
}

export function heading(title: Content, lead: Content, ...actions: Content[]): Tag {
  return h(
    'div.heading',
    { key: 'heading' },
    h('div', {}, h('h1', {}, title), h('p.muted', {}, lead)),
    h('div.actions', {}, actions),
  );
}

export function panel(title: string, aside: Content, ...content: Content[]): Tag {
  return h(
    'section.panel',
    { key: title, 'aria-label': title },
    h('header', {}, h('h2', {}, title), aside),
    content,
  );
}

export function empty(title: string, ...hint: Content[]): Tag {
  return h('div.empty', { key: 'empty' }, h('strong', {}, title), h('p', {}, hint));
}

export interface Column<Row> {
  title: string;
  cell(row: Row): Content;
  /** `wide` columns are left out on a narrow screen, and `end` ones are aligned right. */
  kind?: 'wide' | 'end' | 'wide end';
}

export function table<Row>(rows: Row[], keyOf: (row: Row) => string, columns: Column<Row>[]): Tag {
  const head = columns.map(({ title, kind }) => h('th', { class: kind, scope: 'col' }, title));
  const cellsOf = (row: Row): Tag[] => columns.map(({ cell, kind }) => h('td', { class: kind }, cell(row)));
  const body = rows.map((row) => h('tr', { key: keyOf(row) }, cellsOf(row)));
  return h('table', {}, h('thead', {}, h('tr', {}, head)), h('tbody', {}, body));
}

export interface Stat {
  label: string;
  value: string;
  note: Content;
  tone?: Tone | false;
  href?: string;
}

export function stats(...all: Stat[]): Tag {
  const tiles = all.map(({ label, value, note, tone, href }) =>
    h(
      `${href ? 'a' : 'div'}.stat.${tone || 'plain'}`,
      { key: label, href },
      h('span.label', {}, label),
      h('strong', {}, value),
      muted(note),
    ),
  );
  return h('div.stats', { key: 'stats' }, tiles);
}
