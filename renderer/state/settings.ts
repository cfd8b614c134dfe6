import { create } from 'zustand';
import type { Settings } from '../../shared/model/settings.ts';
import { reportError, toast } from '../ui/toast.tsx';
import { engine, shell } from './engine.ts';

export const useSettings = create<Settings>(() => ({
  theme: 'system',
  timeZone: 'UTC',
  lastConnection: null,
  notify: 'critical',
}));

useSettings.subscribe(({ theme }, previous) => {
  if (theme === previous.theme) return;
  document.documentElement.dataset.theme = theme;
  void shell('theme', theme);
});

export function useTimeZone(): string {
  return useSettings((settings) => settings.timeZone);
}

export function changeSettings(changes: Partial<Settings>): void {
  useSettings.setState(changes);
  engine.call('settings.set', changes).catch(reportError);
}

export function copyText(text: string, what: string): void {
  shell('copy', text).then(() => toast(`Copied the ${what}`), reportError);
}
