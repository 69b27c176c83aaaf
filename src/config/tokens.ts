import Type, { type Static } from 'typebox';
import type { Caller } from '../contracts/route.js';
import { Secret, Section } from '../toolkit/settings.js';
import type { ConfigFile, KeyPath } from './file.js';

export const TokenSchema = Section({
  name: Type.String({
    pattern: '^[A-Za-z0-9][\\w.@-]{0,63}$',
    description:
      'Who acts with it, in up to 64 letters, digits, ".", "@", "-" and "_". Tokens may share a name.',
  }),
  role: Type.Enum(['viewer', 'operator'], { description: 'A `viewer` only reads.' }),
  token: Secret({ description: 'The Bearer token.' }),
});

export interface TokenSettings {
  adminToken?: string;
  readToken?: string;
  tokens?: Static<typeof TokenSchema>[];
}

interface ApiToken extends Caller {
  token: string;
  /** Where it stands in the config. */
  path: KeyPath;
}

const UNNAMED = { adminToken: 'admin', readToken: 'read' } as const;

/** Every token of the API. `adminToken` and `readToken` are their own names. */
export function apiTokensOf(settings: TokenSettings): ApiToken[] {
  const unnamed = (['adminToken', 'readToken'] as const).flatMap((name) => {
    const token = settings[name];
    return token === undefined ? [] : [{ name, access: UNNAMED[name], token, path: [name] }];
  });
  const named = (settings.tokens ?? []).map(
    ({ name, role, token }, index): ApiToken => ({
      name,
      access: role === 'operator' ? 'admin' : 'read',
      token,
      path: ['tokens', index, 'token'],
    }),
  );
  return [...unnamed, ...named];
}

export function describeToken({ name }: ApiToken): string {
  return Object.hasOwn(UNNAMED, name) ? name : `the token of ${name}`;
}

/** A token must stand for one name and one role, or the history could not say who acted. */
export function checkTokens(settings: TokenSettings, file: ConfigFile): void {
  for (const [index, { name }] of (settings.tokens ?? []).entries()) {
    if (Object.hasOwn(UNNAMED, name))
      file.complain(['tokens', index, 'name'], `this name is kept for the setting ${name}`);
  }
  const seen = new Map<string, ApiToken>();
  for (const each of apiTokensOf(settings)) {
    const first = seen.get(each.token.trim());
    if (!first) seen.set(each.token.trim(), each);
    // During a rotation, the old and the new variable may hold the same.
    else if (first.name !== each.name || first.access !== each.access)
      file.complain(each.path, `is the same as ${describeToken(first)}, so the two cannot be told apart`);
  }
}
