import { createStore } from 'zustand';
import type { StoreApi } from 'zustand';
import type { Hole, Unsearched } from '../../../shared/model/coverage.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import type { Cursor, MessagePage, MessageRow } from '../../../shared/model/message.ts';
import type { TailUpdate } from '../../../shared/model/search.ts';
import { engine } from '../../state/engine.ts';
import { addHoles, withoutReleased } from '../../state/holes.ts';
import { pause, startTask } from '../../state/tasks.ts';
import type { ListGap } from '../../views/messages/list-entry.ts';
import { addPage, cutAtGap, edgeOf, NO_PAGES, toPage } from './pages.ts';
import type { PagingDirection, Stretch } from './pages.ts';

const PAGE_SIZE = 200;
/** The tail makes its next update only when asked, so this sets how often the list is redrawn. */
const TAIL_PACE_MS = 120;

export interface BrowserSource {
  connection: string;
  topic: string;
  key: string | undefined;
  subject?: string | undefined;
  parts: string[] | undefined;
  uncommitted?: boolean;
  /** A jump to a time reads all that it takes to find messages that were stamped out of order. */
  exact?: boolean;
}

interface BrowserState {
  stretch: Stretch;
  /** What the pages since the last jump have left out. */
  holes: Hole[];
  /** What the tail leaves out, as its latest update has it. */
  tailHoles: Hole[];
  /** Set if a read since the last jump met keys that it could not compare. Pages read ahead, so their counts do not add up. */
  unsearched: Unsearched | undefined;
  /** Rises with each jump, after which the list starts afresh. */
  jumps: number;
  loading: PagingDirection | 'place' | null;
  failure: Failure | null;
  tail: 'off' | 'live' | 'paused';
  selected: MessageRow | null;
}

/** Pages through one topic and tails it. It does one thing at a time: each request ends the one before. */
export class Browser {
  readonly store: StoreApi<BrowserState> = createStore(() => ({
    stretch: NO_PAGES,
    holes: [],
    tailHoles: [],
    unsearched: undefined,
    jumps: 0,
    loading: 'place',
    failure: null,
    tail: 'off',
    selected: null,
  }));
  readonly #source: BrowserSource;
  #stop: (() => void) | undefined;
  #repeat: (() => void) | undefined;
  #place: Cursor | string = 'latest';
  /** Which topic of its name the loaded pages and their cursors are of. */
  #instance: string | null = null;

  constructor(source: BrowserSource) {
    this.#source = source;
  }

  /** Shows the messages around a place. What is shown now stays if the place cannot be found. A cursor comes with its `instance`. */
  jump(place: Cursor | string, instance?: string): void {
    if (instance !== undefined) this.#instance = instance;
    this.#place = place;
    this.#run({ loading: 'place', tail: 'off' }, (signal) => this.#load(place, signal));
  }

  /** Reads all again, since a part that was left out has rows between those that are shown. */
  reload(): void {
    if (this.store.getState().tail === 'live') this.follow();
    else this.jump(this.#place);
  }

  /** Loads the next page at one end, or with `gap` the messages that it stands for. */
  extend(direction: PagingDirection, gap?: ListGap): void {
    const { stretch: held, tail } = this.store.getState();
    const stretch = gap ? cutAtGap(held, gap, direction) : held;
    const from = edgeOf(stretch, direction);
    if (!from) return;
    this.#run({ loading: direction, tail: tail === 'live' ? 'paused' : tail }, async (signal) => {
      const page = await this.#page(from, direction, signal);
      this.store.setState(({ holes, unsearched }) => ({
        unsearched: unsearched ?? page.coverage.unsearched,
        stretch: addPage(stretch, toPage(page, direction), direction, page.more),
        holes: addHoles(direction === 'newer' ? withoutReleased(holes, page.next) : holes, page.coverage.holes),
        loading: null,
      }));
    });
  }

  /** Goes on from a pause, and otherwise starts at the newest message. */
  follow(): void {
    const { stretch, tail } = this.store.getState();
    const resumes = tail === 'paused' && !stretch.more.newer && stretch.pages.length > 0;
    this.#run({ tail: 'live', loading: resumes ? null : 'place' }, async (signal) => {
      if (!resumes) await this.#load('latest', signal);
      // A tail tells only of its own holes, so those of the one before are kept with the pages.
      this.store.setState(({ holes, tailHoles }) => ({
        holes: addHoles(
          holes,
          tailHoles.filter(({ reason }) => reason === 'removed'),
        ),
        tailHoles: [],
      }));
      const from = edgeOf(this.store.getState().stretch, 'newer');
      for await (const update of engine.stream(
        'messages.tail',
        { ...this.#source, from, instance: this.#instance },
        signal,
      )) {
        this.#append(update);
        await pause(TAIL_PACE_MS);
      }
    });
  }

  pause(): void {
    this.close();
    this.store.setState({ tail: 'paused', loading: null });
  }

  select(selected: MessageRow | null): void {
    this.store.setState({ selected });
  }

  retry(): void {
    // No cursor of a deleted topic leads anywhere.
    if (this.store.getState().failure?.code === 'TOPIC_NOT_FOUND') this.jump('latest');
    else this.#repeat?.();
  }

  close(): void {
    this.#stop?.();
  }

  #run(state: Partial<BrowserState>, work: (signal: AbortSignal) => Promise<void>): void {
    this.close();
    this.#repeat = () => this.#run(state, work);
    this.store.setState({ ...state, failure: null });
    this.#stop = startTask(work, (failure) =>
      this.store.setState(({ tail }) => ({ failure, loading: null, tail: tail === 'live' ? 'paused' : tail })),
    );
  }

  #page(
    from: Cursor | string,
    direction: PagingDirection,
    signal: AbortSignal,
    instance = this.#instance,
  ): Promise<MessagePage> {
    return engine.call('messages.page', { ...this.#source, from, instance, direction, limit: PAGE_SIZE }, signal);
  }

  async #load(place: Cursor | string, signal: AbortSignal): Promise<void> {
    // A place in words means the same on any topic, and a cursor does not.
    const expected = typeof place === 'string' ? null : this.#instance;
    const newer = place === 'latest' ? undefined : await this.#page(place, 'newer', signal, expected);
    const older =
      place === 'earliest'
        ? undefined
        : await this.#page(newer?.start ?? place, 'older', signal, newer?.instance ?? expected);
    this.#instance = (older ?? newer)?.instance ?? null;
    let stretch = NO_PAGES;
    if (newer) stretch = addPage(stretch, toPage(newer, 'newer'), 'newer', newer.more);
    if (older) stretch = addPage(stretch, toPage(older, 'older'), 'older', older.more);
    const selected = newer && older ? (newer.rows[0] ?? older.rows[0] ?? null) : null;
    const holes = addHoles(older?.coverage.holes ?? [], newer?.coverage.holes ?? []);
    const unsearched = older?.coverage.unsearched ?? newer?.coverage.unsearched;
    this.store.setState(({ jumps }) => ({
      stretch,
      holes,
      tailHoles: [],
      unsearched,
      selected,
      loading: null,
      jumps: jumps + 1,
    }));
  }

  #append({ rows, skipped, afterSkipped, start, next, coverage }: TailUpdate): void {
    let { stretch } = this.store.getState();
    const edge = edgeOf(stretch, 'newer') ?? start;
    if (afterSkipped)
      stretch = addPage(stretch, { entries: [{ skipped }], newer: afterSkipped, older: edge }, 'newer', false);
    const page = { entries: rows.toReversed(), newer: next, older: afterSkipped ?? edge };
    this.store.setState(({ holes, unsearched }) => ({
      unsearched: unsearched ?? coverage.unsearched,
      stretch: addPage(stretch, page, 'newer', false),
      holes: withoutReleased(holes, next),
      tailHoles: coverage.holes,
    }));
  }
}
