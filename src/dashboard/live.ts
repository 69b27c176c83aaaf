const INTERVAL = 3000;

/** A hidden tab still shows its title, which must not promise a quiet night on old news. */
const INTERVAL_WHILE_HIDDEN = 60_000;

interface Live {
  /** Reads now, and then goes on reading. A reading that is under way no longer counts. */
  restart(): void;
  stop(): void;
}

/** Runs `read` again and again, one at a time. */
export function live(read: (isCurrent: () => boolean) => Promise<void>): Live {
  let round = 0;
  let timer: number | undefined;

  function stop(): void {
    round += 1;
    window.clearTimeout(timer);
  }

  async function restart(): Promise<void> {
    stop();
    const mine = round;
    const isCurrent = (): boolean => mine === round;
    const began = performance.now();
    try {
      await read(isCurrent);
    } finally {
      // A reading that is slow, as of a huge backlog, must leave sexton time for its work.
      const rest = Math.max(document.hidden ? INTERVAL_WHILE_HIDDEN : INTERVAL, performance.now() - began);
      if (isCurrent()) timer = window.setTimeout(restart, rest);
    }
  }

  return { restart, stop };
}

// What any part of the page may ask of the whole.

const NOTICE_STAYS = 8000;

const notice = document.body.appendChild(document.createElement('output'));
let fading: number | undefined;

/** Says what came of an action, to the eye and to a screen reader. */
export function announce(text: string): void {
  notice.textContent = text;
  window.clearTimeout(fading);
  fading = window.setTimeout(() => notice.replaceChildren(), NOTICE_STAYS);
}

/** Has the view read again now. */
export function refreshPage(): void {
  window.dispatchEvent(new Event('refresh'));
}
