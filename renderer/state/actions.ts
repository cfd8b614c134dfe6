import { useEffect, useRef } from 'react';
import { create } from 'zustand';
import type { MenuEntry } from '../../shared/contract/bridge.ts';
import { matchesShortcut } from '../ui/shortcut.ts';
import { shell } from './engine.ts';
import { goBack, goForward } from './navigation.ts';
import { currentVocabulary } from './vocabulary.ts';

/** Something the operator can do. Registering it gives it its shortcut, its menu item and its line in the palette. */
export interface Action extends Omit<MenuEntry, 'enabled'> {
  enabled?: boolean;
  run: () => void;
}

const MENU_DELAY_MS = 150;
const MOUSE_BACK = 3;
const MOUSE_FORWARD = 4;

export const useRegisteredActions = create<{ actions: (Action & MenuEntry)[] }>(() => ({ actions: [] }));

/** Offers actions for as long as the calling component is shown. */
export function useActions(actions: Action[]): void {
  const latest = useRef(actions);
  useEffect(() => {
    latest.current = actions;
  });
  // Handlers are new on every render; only a change in the rest is worth registering again.
  const described = JSON.stringify(actions);
  useEffect(() => {
    const own = (JSON.parse(described) as Omit<Action, 'run'>[]).map((entry, index) => ({
      ...entry,
      enabled: entry.enabled ?? true,
      run: () => latest.current[index]?.run(),
    }));
    const others = (): (Action & MenuEntry)[] =>
      useRegisteredActions.getState().actions.filter((action) => !own.includes(action));
    useRegisteredActions.setState({ actions: [...others(), ...own] });
    return () => useRegisteredActions.setState({ actions: others() });
  }, [described]);
}

function runFirst(isWanted: (action: Action) => boolean): boolean {
  if (document.querySelector('dialog[open]')) return false;
  const action = useRegisteredActions.getState().actions.findLast((each) => each.enabled && isWanted(each));
  action?.run();
  return action !== undefined;
}

function fieldOf(event: KeyboardEvent): HTMLElement | undefined {
  const [target] = event.composedPath();
  const selector = 'input:not([type=radio], [type=checkbox]), textarea, select, [contenteditable=true]';
  return target instanceof HTMLElement && target.matches(selector) ? target : undefined;
}

function onKeyDown(event: KeyboardEvent): void {
  if (event.defaultPrevented || event.isComposing) return;
  if (document.querySelector('dialog[open], .popover, select:open')) return;
  const field = fieldOf(event);
  // Escape leaves a field, after which plain keys are shortcuts again.
  if (field && event.key === 'Escape') field.blur();
  if (field && !event.ctrlKey && !event.metaKey) return;
  if (runFirst(({ shortcut }) => shortcut !== undefined && matchesShortcut(shortcut, event))) event.preventDefault();
}

/** Connects the registry to the keyboard, the mouse's side buttons and the native menu. */
export function installActions(): void {
  window.addEventListener('keydown', onKeyDown);
  window.addEventListener('mouseup', ({ button }) => {
    if (button === MOUSE_BACK) goBack();
    if (button === MOUSE_FORWARD) goForward();
  });
  window.weir.onAction((id) => runFirst((action) => action.id === id));
  let timer: number | undefined;
  useRegisteredActions.subscribe(({ actions }) => {
    clearTimeout(timer);
    const entries = actions.map(({ id, label, menu, shortcut, enabled }) => ({ id, label, menu, shortcut, enabled }));
    // By id, so that items keep their places however often they are registered again.
    entries.sort((left, right) => left.id.localeCompare(right.id));
    timer = setTimeout(() => void shell('menu', { entries, topicNoun: currentVocabulary().topic }), MENU_DELAY_MS);
  });
}
