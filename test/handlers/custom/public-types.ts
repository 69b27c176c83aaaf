// Compiled, and never run, by entry-point.test.ts.
import { type CreateHandler, type CustomHandler, type Entry, PermanentError, type Setup } from 'sexton';

export const typed: CreateHandler<{ url: string }, { id: number }> = async ({ options, exclusively }) => ({
  find: (host) => [{ key: options.url + host.name, addresses: host.addresses, data: { id: 1 } }],
  async remove(entries) {
    const total: number = await exclusively(async () => entries[0]?.data?.id ?? 0);
    if (total === 0) throw new PermanentError('no id');
  },
});

const least: CustomHandler = { find: () => [], remove() {} };

export const wrongHandlers: CustomHandler[] = [
  // @ts-expect-error: it must be able to remove.
  { find: () => [] },
  // @ts-expect-error: to find nothing is to give an empty list.
  { ...least, async find() {} },
  // @ts-expect-error: it is a promise or none.
  { ...least, removesByValue: 'yes' },
  // @ts-expect-error: a survey says whose each entry is.
  { ...least, survey: () => [{ key: 'k' }] },
];

export const wrongEntries: Entry[] = [
  // @ts-expect-error: it needs a key.
  { summary: 'a record' },
  // @ts-expect-error: the field is `addresses`.
  { key: 'k', address: '192.0.2.1' },
  // @ts-expect-error: the journal keeps JSON.
  { key: 'k', data: new Date() },
];

// @ts-expect-error: numbers arrive as text.
export const wrongOptions: Setup['options'] = { port: 9100 };
