import type { ReactNode } from 'react';
import { MENU_NAMES, menuTitle } from '../../shared/contract/bridge.ts';
import { useRegisteredActions } from '../state/actions.ts';
import { useVocabulary } from '../state/vocabulary.ts';
import { Dialog } from '../ui/dialog.tsx';
import { Fact, Facts, Section } from '../ui/facts.tsx';
import { describeShortcut } from '../ui/shortcut.ts';

export function ShortcutList(): ReactNode {
  const words = useVocabulary();
  const actions = useRegisteredActions((state) => state.actions).toSorted((a, b) => a.id.localeCompare(b.id));
  return (
    <Dialog title="Keyboard shortcuts">
      <div className="shortcut-list">
        {MENU_NAMES.map((name) => {
          const listed = actions.filter(({ menu, shortcut }) => menu === name && shortcut !== undefined);
          if (listed.length === 0) return null;
          return (
            <Section key={name} title={menuTitle(name, words.topic)}>
              <Facts>
                {listed.map(({ id, label, shortcut = '' }) => (
                  <Fact key={id} label={label}>
                    <kbd>{describeShortcut(shortcut)}</kbd>
                  </Fact>
                ))}
              </Facts>
            </Section>
          );
        })}
      </div>
    </Dialog>
  );
}
