// Draws status.json. What it holds enters the page only as text nodes, and the page's policy forbids markup
// from strings altogether.
const REFRESH_MS = 2000;
const PATIENCE_MS = 10000;
const SHORTEST_PLOT_SECONDS = 60;
const STATE_STYLES = {
    alive: 'good',
    draining: 'warn',
    suspect: 'warn',
    dead: 'bad'
};

const find = id => document.getElementById(id);
const whole = number => number.toLocaleString('en');

function scaled(number, unit = '')
{
    const power = Math.min(Math.floor(Math.log10(Math.max(number, 1)) / 3), 5);
    const digits = Number((number / 1000 ** power).toPrecision(3));
    return `${digits} ${' kMGTP'[power].trim()}${unit}`.trim();
}

function duration(seconds)
{
    const units = [[86400, 'd'], [3600, 'h'], [60, 'min']];
    const [length, unit] = units.find(([length]) => seconds >= 2 * length) ?? [1, 's'];
    return `${Math.max(Math.round(seconds / length), 0)} ${unit}`;
}

function element(tag, style, ...children)
{
    const node = document.createElement(tag);
    node.className = style;
    node.append(...children);
    return node;
}

const span = (style, ...children) => element('span', style, ...children);

function shape(tag, attributes, ...children)
{
    const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
    Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
    node.append(...children);
    return node;
}

// What has not changed stays in place, so that it can be selected and copied.
function update(parent, children)
{
    const old = [...parent.childNodes];
    children.forEach((child, i) => {
        if (!old[i])
            parent.append(child);
        else if (!old[i].isEqualNode(child))
            old[i].replaceWith(child);
    });
    old.slice(children.length).forEach(child => child.remove());
}

// A column is a heading, a style, and a function from a row to its cell. With no rows, `otherwise` is shown,
// or else the section is hidden.
function showTable(id, rows, columns, otherwise)
{
    const head = element('tr', '', ...columns.map(([heading, style]) => element('th', style, heading)));
    const cells = row => columns.map(([, style, cell]) => element('td', style, cell(row) ?? '–'));
    const body = rows.map(row => element('tr', '', ...cells(row)));
    update(find(id), rows.length ? [head, ...body] : [element('tr', '', element('td', 'faint', otherwise))]);
    find(id).parentNode.hidden = !rows.length && !otherwise;
}

function roundUp(number)
{
    const power = 10 ** Math.floor(Math.log10(number));
    return power * [1, 2, 5, 10].find(step => power * step >= number);
}

// `series` maps a label to its values, one for each of `times`.
function showPlot(id, times, series, format, top)
{
    const all = Object.entries(series), styles = ['first', 'second'];
    top ??= roundUp(Math.max(1, ...Object.values(series).flat()));
    const seconds = Math.max(times.at(-1) - times[0] || 0, SHORTEST_PLOT_SECONDS);
    const xs = times.map(time => 1 - (times.at(-1) - time) / seconds);
    const curves = all.filter(() => xs.length).map(([, values], i) => {
        const line = 'M' + values.map((value, j) => `${xs[j]} ${1 - Math.min(value / top, 1)}`).join('L');
        return shape('g', { class: styles[i] }, shape('path', { class: 'area', d: `${line}V1H${xs[0]}` }),
                     shape('path', { class: 'curve', d: line }));
    });
    const legend =
        all.map(([label, values], i) => span(`dot ${styles[i]}`, `${label} ${format(values.at(-1) ?? 0)}`));
    const grid = shape('path', { class: 'grid', d: 'M0 0H1M0 .5H1M0 1H1' });
    update(find(id), [
        element('div', 'legend', ...(legend.length ? legend : [span('faint', 'No GPU is in use here')])),
        element('div', 'faint', format(top)),
        shape('svg', { viewBox: '0 0 1 1', preserveAspectRatio: 'none' }, grid, ...curves.reverse()),
        element('div', 'axis faint', span('', `${duration(seconds)} ago`), span('', 'now')),
    ]);
}

function showPlots({ trend, node, matching })
{
    const bits = bytes => bytes.map(count => 8 * count);
    const throughput = { 'Read here': bits(trend.bytes) };
    if (node)
        throughput['For peers'] = bits(trend.bytes_served);
    const load = matching.gpus ? { [`${matching.gpus} × ${matching.gpu}`]: trend.gpu_load } : {};
    showPlot('throughput', trend.uptime, throughput, rate => scaled(rate, 'bit/s'));
    showPlot('alerts', trend.uptime, { Written: trend.alerts }, rate => `${scaled(rate)} per second`);
    showPlot('gpu', trend.uptime, load, share => `${Math.round(100 * Math.min(share, 1))}%`, 1);
}

function showTotals({ counters, rules, matching, node, time })
{
    const count = Object.fromEntries(counters.map(counter => [counter.name, counter.count]));
    const { cpu, gpu, peers } = matching.batches;
    const set =
        rules.active && `${rules.active.hash.slice(0, 12)}, ${duration(time - rules.active.since)} old`;
    const tiles = [
        [
            'Traffic', scaled(count.bytes, 'B'),
            `${scaled(count.packets)} packets, ${scaled(count.flows)} flows`
        ],
        ['Alerts', whole(count.alerts), `${whole(count.alerts_suppressed)} held back by thresholds`],
        [rules.skipped ? `Rules (${whole(rules.skipped)} skipped)` : 'Rules', whole(rules.loaded), set ?? ''],
        [
            'Batches', scaled(cpu + gpu + peers),
            `CPU ${scaled(cpu)}, GPU ${scaled(gpu)}, peers ${scaled(peers)}`
        ],
    ];
    if (node) {
        const up = node.members.filter(member => member.up).length;
        const lagging = node.members.filter(member => member.lagging).length;
        tiles.push(['Members up', `${up} of ${node.members.length}`, `${lagging} without the latest rules`]);
    }
    const tile = ([title, figure, note]) => element(
        'div', '', element('dt', '', title), element('dd', 'figure', figure), element('dd', 'faint', note));
    update(find('totals'), tiles.map(tile));
}

function showMembers({ node })
{
    const hash = member => member.rules?.slice(0, 12) ?? 'none';
    showTable('members', node?.members ?? [], [
        ['Name', '', member => member.name == node.name ? element('b', '', member.name) : member.name],
        ['State', '', member => span(`dot ${STATE_STYLES[member.state] ?? 'faint'}`, member.state)],
        ['Role', '', member => member.role],
        ['Address', '', member => member.address],
        ['Engine', '', member => member.engine],
        [
            'Rules', '',
            member => span(member.lagging ? 'code warn' : 'code', hash(member), member.lagging ? ' lags' : '')
        ],
        ['Version', '', member => member.version],
        ['Scanned', 'number', member => scaled(member.bytes_scanned, 'B')],
        ['For peers', 'number', member => scaled(member.bytes_served, 'B')],
        ['Alerts', 'number', member => whole(member.alerts)],
    ]);
}

function showInterfaces({ interfaces })
{
    showTable('interfaces', interfaces, [
        ['Name', '', port => port.name],
        ['State', '', port => port.up ? span('dot good', 'up') : span('dot bad', 'down')],
        ['Packets', 'number', port => whole(port.packets)],
        ['Bytes', 'number', port => scaled(port.bytes, 'B')],
        ['Dropped', 'number', port => span(port.drops ? 'bad' : '', whole(port.drops))],
    ]);
}

function showTopRules({ top_rules })
{
    const columns = [
        ['Alerts', 'number', rule => whole(rule.alerts)],
        ['Message', 'prose', rule => rule.message],
        ['Priority', '', rule => span(`dot ${['bad', 'warn'][rule.priority - 1] ?? 'faint'}`, rule.priority)],
        ['Rule', 'number', rule => span('code', `${rule.gid}:${rule.sid}`)],
    ];
    showTable('top-rules', top_rules, columns, 'No rule has alerted yet');
}

function showNotInspected({ not_inspected })
{
    const reasons = not_inspected.filter(reason => reason.count).sort((a, b) => b.count - a.count);
    const columns = [
        ['Count', 'number', reason => whole(reason.count)],
        ['What', 'prose', reason => reason.meaning],
        ['Reason', 'number', reason => span('code faint', reason.name)],
    ];
    showTable('not-inspected', reasons, columns, 'Nothing was left out');
}

function showState(style, text)
{
    update(find('state'), [span(`dot ${style}`, text)]);
}

function showHeading({ name, version, uptime, unready, node, counters, matching })
{
    document.title = `${name} · picket`;
    update(find('name'), [new Text(name)]);
    find('about').textContent = `picket ${version} · up ${duration(uptime)}`;
    showState(unready ? 'warn' : 'good', unready ? `Not ready: ${unready}` : 'Ready');

    const lost = counters.find(counter => counter.name == 'records_lost');
    const warnings = [...node?.warnings ?? []];
    if (lost.count)
        warnings.push(`${whole(lost.count)} ${lost.meaning}`);
    if (matching.gpu_errors)
        warnings.push('a GPU has failed, and is not used again until picket restarts');
    update(find('warnings'), warnings.map(warning => element('li', '', warning)));
}

async function refresh()
{
    const views =
        [showHeading, showTotals, showPlots, showMembers, showInterfaces, showTopRules, showNotInspected];
    const main = document.querySelector('main');
    try {
        const reply = await fetch('status.json', { signal: AbortSignal.timeout(PATIENCE_MS) });
        if (!reply.ok)
            throw new Error(await reply.text());
        const status = await reply.json();
        views.forEach(show => show(status));
        main.className = '';
    } catch (error) {
        showState('bad', `No answer: ${error.message}`);
        main.className = 'stale';
    }
    setTimeout(refresh, REFRESH_MS);
}

refresh();
