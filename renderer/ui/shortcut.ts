export const IS_MAC = navigator.userAgent.includes('Macintosh');

const KEY_LABELS: Record<string, string> = {
  Mod: IS_MAC ? '⌘' : 'Ctrl',
  Alt: IS_MAC ? '⌥' : 'Alt',
  Escape: 'Esc',
  ArrowLeft: '←',
  ArrowRight: '→',
};

export function describeShortcut(shortcut: string): string {
  return shortcut
    .split('+')
    .map((key) => KEY_LABELS[key] ?? key)
    .join(' ');
}

export function matchesShortcut(shortcut: string, event: KeyboardEvent): boolean {
  const modifiers = shortcut.split('+');
  const key = modifiers.pop() ?? '';
  // Which symbols and digits need Shift depends on the keyboard's layout.
  const shiftCounts = /^[a-z]/i.test(key);
  return (
    event.key.toLowerCase() === key.toLowerCase() &&
    (IS_MAC ? event.metaKey : event.ctrlKey) === modifiers.includes('Mod') &&
    event.altKey === modifiers.includes('Alt') &&
    (!shiftCounts || event.shiftKey === modifiers.includes('Shift'))
  );
}
