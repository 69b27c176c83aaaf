import type { TSchema } from 'typebox';
import type { Parameter } from './parameters.js';

/** One route as the reference tells of it. test/reference/openapi.test.ts holds these to what is served. */
export interface Route {
  id: string;
  method: 'GET' | 'POST' | 'PUT' | 'DELETE' | 'OPTIONS';
  path: string;
  summary: string;
  query?: Parameter[];
  body?: TSchema;
  answer: TSchema;
  /** The answer's media type, where it is not JSON. */
  type?: string;
  /** It sends its progress first, to a caller that accepts JSON Lines. */
  streams?: true;
}

export const API = '/api/v1';
