import { EventEmitter } from 'node:events';

export interface BusEvent {
  tag: string;
  data: Record<string, unknown>;
}

/** The master's event bus. Listen with `on('event', ...)`. */
export class FakeBus extends EventEmitter<{ event: [BusEvent] }> {
  fire(tag: string, data: Record<string, unknown>): void {
    this.emit('event', { tag, data: { _stamp: stamp(), ...data } });
  }
}

/** UTC in microseconds, with no zone. */
export function stamp(): string {
  return new Date().toISOString().replace('Z', '000');
}
