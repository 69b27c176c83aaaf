import { describe, expect, it } from 'vitest';
import { Texts } from '../../src/store/encoding.js';

describe('the texts that go to a script', () => {
  it('are numbered by line from 1, though a value holds line breaks', () => {
    const values = [{ reason: 'one\ntwo\r\n' }, { reason: 'three' }];
    const texts = new Texts();

    const numbers = values.map((value) => texts.add(JSON.stringify(value)));

    const lines = texts.toString().split('\n');
    expect(numbers.map((number) => JSON.parse(lines[number - 1]))).toEqual(values);
  });

  it('refuse JSON of several lines', () => {
    expect(() => new Texts().add(JSON.stringify({ reason: 'one' }, null, 2))).toThrow('must be one line');
  });
});
