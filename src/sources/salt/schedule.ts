import { PollSchedule } from '../../contracts/schedule.js';
import type { Sink } from '../../contracts/source.js';
import { compareKeys, type Master } from './comparison.js';

/** When a master's keys are compared with the ledger. */
export class ComparisonSchedule extends PollSchedule {
  constructor(master: Master, sink: Sink) {
    super({
      interval: master.salt.poll,
      round: (shouldYield) => compareKeys(master, sink, shouldYield),
      failure: 'could not compare the keys with the ledger',
      sink,
      log: master.log,
    });
  }
}
