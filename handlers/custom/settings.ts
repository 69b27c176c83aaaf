import Type from 'typebox';
import { Path, Secret } from '../../src/contracts/settings.js';

export const Concurrency = Type.Integer({
  minimum: 1,
  maximum: 1024,
  default: 1,
  description:
    'How many hosts each process works on at once. Raise it if removals cannot disturb each other.',
});

export const Secrets = (description: string) =>
  Type.Record(Type.String(), Secret({ description: 'A password, a token or a key.' }), {
    default: {},
    description: `${description} Their values are kept out of logs and error messages.`,
  });

export const Folder = (purpose: string) =>
  Path({ default: '.', description: `${purpose} By default, the config's folder.` });
