import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { Menu as AriaMenu, MenuItem as AriaMenuItem, MenuSection, MenuTrigger } from 'react-aria-components';
import { Dropdown, useCloseThen } from './popover.tsx';
import type { PopoverProps } from './popover.tsx';

export { Separator as MenuSeparator } from 'react-aria-components';

/** A button that opens a list of `MenuItem`s. */
export function Menu({ children, ...props }: PopoverProps): ReactNode {
  return (
    <Dropdown {...props} Trigger={MenuTrigger}>
      <AriaMenu>{children}</AriaMenu>
    </Dropdown>
  );
}

interface MenuItemProps {
  label: string;
  icon?: LucideIcon;
  /** Why it cannot be chosen. It then stays in the list, dimmed. */
  unavailable?: string | null;
  run: () => void;
}

export function MenuItem({ label, icon: Icon, unavailable = null, run }: MenuItemProps): ReactNode {
  const closeThen = useCloseThen();
  return (
    <AriaMenuItem className="item" textValue={label} isDisabled={unavailable !== null} onAction={() => closeThen(run)}>
      {Icon && <Icon size={14} className="muted" />}
      <span className="grow ellipsis" title={unavailable ?? undefined}>
        {label}
      </span>
    </AriaMenuItem>
  );
}

interface MenuChoicesProps {
  label: string;
  /** Each is known by its name, after which its `aside` is shown. */
  choices: { name: string; aside?: ReactNode }[];
  current: string;
  onChoose: (name: string) => void;
}

/** Items of a menu of which one is in force. */
export function MenuChoices({ label, choices, current, onChoose }: MenuChoicesProps): ReactNode {
  const closeThen = useCloseThen();
  return (
    <MenuSection aria-label={label} selectionMode="single" selectedKeys={[current]}>
      {choices.map(({ name, aside }) => (
        <AriaMenuItem
          key={name}
          id={name}
          className="item"
          textValue={name}
          onAction={() => closeThen(() => onChoose(name))}
        >
          <span className="ellipsis">{name}</span>
          {aside}
        </AriaMenuItem>
      ))}
    </MenuSection>
  );
}
