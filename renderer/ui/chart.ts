/** Spread into a recharts Tooltip, to give it the window's look. */
export const TOOLTIP_STYLE = {
  isAnimationActive: false,
  cursor: { stroke: 'var(--line-strong)', fill: 'var(--hover)' },
  contentStyle: {
    padding: '2px 8px',
    border: '1px solid var(--line-strong)',
    borderRadius: 6,
    background: 'var(--raised)',
  },
  itemStyle: { padding: 0, color: 'var(--text)' },
};
