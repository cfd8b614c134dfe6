import { ArrowLeft, ArrowRight, Globe, Lock, Monitor, Moon, Search, Sun } from 'lucide-react';
import type { ReactNode } from 'react';
import { useConnections } from '../state/connections.ts';
import { goBack, goForward, navigate, useHistory } from '../state/navigation.ts';
import { changeSettings, useSettings } from '../state/settings.ts';
import { useVocabulary } from '../state/vocabulary.ts';
import { Button, IconButton } from '../ui/button.tsx';
import { deferred } from '../ui/deferred.tsx';
import { Logo } from '../ui/logo.tsx';
import { describeShortcut } from '../ui/shortcut.ts';
import { showPalette, showZonePicker } from './global-actions.tsx';

// Menus bring React Aria, which would double the code that the first screen waits for.
const ConnectionSwitcher = deferred(
  async () => (await import('../features/connections/switcher.tsx')).ConnectionSwitcher,
);

const THEMES = {
  system: { icon: Monitor, next: 'light' },
  light: { icon: Sun, next: 'dark' },
  dark: { icon: Moon, next: 'system' },
} as const;

export function TopBar(): ReactNode {
  const words = useVocabulary();
  const { past, route, future } = useHistory();
  const { theme, timeZone } = useSettings();
  const current = useConnections((state) => state.connections.find(({ name }) => name === route.connection));
  const { icon, next } = THEMES[theme];
  return (
    <header className="top-bar" data-colour={current?.colour}>
      <div className="row">
        <button type="button" className="brand" aria-label="Weir: all connections" onClick={() => navigate({})}>
          <Logo size={20} /> Weir
        </button>
        <IconButton icon={ArrowLeft} label="Back" disabled={past.length === 0} onClick={goBack} />
        <IconButton icon={ArrowRight} label="Forward" disabled={future.length === 0} onClick={goForward} />
        {current && <ConnectionSwitcher current={current} />}
      </div>
      <Button icon={Search} className="palette-button" onClick={showPalette}>
        <span className="grow ellipsis">Go to a {words.topic}, consumer, key or action</span>
        <kbd>{describeShortcut('Mod+K')}</kbd>
      </Button>
      <div className="row end">
        {current?.readOnly && (
          <span className="row muted read-only" title="Weir changes nothing through this connection">
            <Lock size={13} /> Read-only
          </span>
        )}
        <Button icon={Globe} aria-label={`Time zone: ${timeZone}`} onClick={showZonePicker}>
          {timeZone}
        </Button>
        <IconButton
          icon={icon}
          label={`Theme: ${theme}. Switch to ${next}`}
          onClick={() => changeSettings({ theme: next })}
        />
      </div>
    </header>
  );
}
