import type { ErrorTrace } from '../model/error-trace.ts';
import type { Failure } from '../model/errors.ts';
import type { GrantedFile } from '../model/granted-file.ts';
import type { Settings } from '../model/settings.ts';
import { capitalised } from '../model/vocabulary.ts';

/** A thrown error loses its fields on the way across IPC, so every reply is one of these. */
export type CallOutcome<T> = { value: T } | { failure: Failure };

/** `id` is chosen by the window, and names the call or stream when it is pulled or cancelled. */
export interface EngineRequest {
  id: number;
  name: string;
  input: unknown;
}

export interface StreamBatch {
  items: unknown[];
  done: boolean;
}

/** What the command line asked the window to open. */
export interface Launch {
  /** A saved connection's name, or a URL. */
  connection: string | undefined;
  adminUrl: string | undefined;
  topic: string | undefined;
  sandboxDemo: boolean;
  /** Starts with the watch for findings paused. */
  noWatch: boolean;
}

export const MENU_NAMES = ['File', 'View', 'Go', 'Topic', 'Help'] as const;
export type MenuName = (typeof MENU_NAMES)[number];

/** `topicNoun` is the open broker's word for a topic. */
export function menuTitle(name: MenuName, topicNoun: string): string {
  return name === 'Topic' ? capitalised(topicNoun) : name;
}

export interface MenuEntry {
  id: string;
  label: string;
  menu: MenuName;
  /** Such as `Mod+K`, where Mod is Command on macOS and Control elsewhere. */
  shortcut?: string | undefined;
  enabled: boolean;
}

export interface MenuBar {
  entries: MenuEntry[];
  topicNoun: string;
}

export interface FileChoice {
  title: string;
  /** Without dots. Empty for any file. */
  extensions: string[];
  /** Asks where to write a file of this name, instead of which file to read. */
  saveAs?: string | undefined;
  /** A path that was typed into the page. The dialog opens on it, and only what the user accepts there counts. */
  suggested?: string | undefined;
}

export const WINDOW_FAULT_KINDS = ['uncaught', 'unhandled-rejection', 'render', 'shown'] as const;

/** An error in the page's own code, for the app's log. */
export interface WindowFault {
  kind: (typeof WINDOW_FAULT_KINDS)[number];
  error: ErrorTrace;
}

/** Everything that the window can ask of the main process. */
export interface Channels {
  call: { input: EngineRequest; result: unknown };
  open: { input: EngineRequest; result: null };
  /** Acknowledges the last batch of a stream, and waits for the next. */
  pull: { input: number; result: StreamBatch };
  cancel: { input: number; result: null };
  launch: { input: null; result: Launch };
  menu: { input: MenuBar; result: null };
  theme: { input: Settings['theme']; result: null };
  logFault: { input: WindowFault; result: null };
  copy: { input: string; result: null };
  notify: { input: { title: string; body: string }; result: null };
  /** Lets this page's session read the chosen file, or with `saveAs` write it. */
  chooseFile: { input: FileChoice; result: GrantedFile | null };
  /** For a connection's settings, which keep paths. It grants nothing. */
  choosePath: { input: FileChoice; result: string | null };
}
export type ChannelName = keyof Channels;

export const REQUEST_CHANNEL = 'weir:request';
export const ACTION_CHANNEL = 'weir:action';

/** What the preload script exposes to the page as `weir`. */
export interface Bridge {
  request<Name extends ChannelName>(
    channel: Name,
    input: Channels[Name]['input'],
  ): Promise<CallOutcome<Channels[Name]['result']>>;
  /** Tells the id of each action chosen from the native menu. */
  onAction(listener: (id: string) => void): void;
}
