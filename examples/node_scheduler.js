// A small scheduler with a bug, for docs/your-scheduler.md. It speaks the line protocol.
//
//     schedfuzz fuzz --time 10s --scheduler "exec:node examples/node_scheduler.js"
//
// Each floating node goes to its earliest block. There a read with a single fixed user in that block waits
// until just before that user, unless something in between kills it.

const BEGINS = ["start", "begin", "merge", "loop_begin", "loop_exit"];

const needs = (node) =>
  [...(node.inputs ?? []), node.last_access, node.guard, node.anchor].filter((id) => id !== undefined);

function kills(node, location) {
  if (location === "final") return false;
  return node.location === location || node.kills?.[0] === location || node.kills?.[0] === "any";
}

// The fixed nodes, block by block, each after all that dominate it.
function controlOrder(nodes) {
  const order = [];
  const stack = [...nodes.values()].filter((node) => node.op === "start");
  while (stack.length) {
    const node = stack.pop();
    order.push(node);
    stack.push(...(node.next ?? []).map((id) => nodes.get(id)));
    const merge = node.op === "end" && [...nodes.values()].find((other) => other.ends?.includes(node.id));
    const arrived = (id) => nodes.get(id).op === "loop_end" || order.includes(nodes.get(id));
    if (merge && merge.ends.every(arrived)) stack.push(merge);
  }
  return order;
}

function schedule(graph, strategy) {
  const nodes = new Map(graph.nodes.map((node) => [node.id, node]));
  const order = controlOrder(nodes);
  // Each node runs at, or just after, this position of `order`.
  const position = new Map(order.map((node, index) => [node.id, index]));
  const floating = [];
  const place = (id) => {
    if (!position.has(id)) {
      const node = nodes.get(id);
      const owner = node.merge ?? node.exit;
      position.set(id, owner !== undefined ? position.get(owner) : Math.max(0, ...needs(node).map(place)));
      if (owner === undefined) floating.push(node);
    }
    return position.get(id);
  };
  graph.nodes.filter((node) => node.op !== "frame_state").forEach((node) => place(node.id));

  for (const read of floating.filter((node) => node.op === "floating_read" && strategy !== "earliest")) {
    const users = graph.nodes.filter((node) => needs(node).includes(read.id));
    const use = order.indexOf(users[0]);
    const between = order.slice(position.get(read.id) + 1, use);
    const blocked = between.some((node) => BEGINS.includes(node.op) || kills(node, read.location));
    if (users.length === 1 && use > 0 && !blocked) position.set(read.id, use - 1);
  }

  const blocks = {};
  let listed;
  order.forEach((node, index) => {
    if (BEGINS.includes(node.op)) listed = blocks[node.id] = [];
    listed.push(node.id, ...floating.filter((other) => position.get(other.id) === index).map((other) => other.id));
  });
  return { format: "schedule", version: 1, blocks };
}

require("readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => {
    const { graph, strategy } = JSON.parse(line);
    console.log(JSON.stringify({ schedule: schedule(graph, strategy) }));
  });
