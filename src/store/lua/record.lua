-- Records each step, if its worker still has the lease and the host is as it was read.
-- Input:  now, grace, crowded, retention, leaders: by handler, those that it waits for, steps: a list of
--         {handler, host, token, version, claims?, status?, result?, addresses?, receipts?, followers?,
--          events?: a list of {id, json}, wakesOthers?, verdict?: {claim, result}, journal?, auditLine?,
--          echoes?: {system, spellings, within}, aboutToApply?, aftermath?: {stays, gone, addresses},
--          brake?: {arrived, machines, per}, release?: {due?}}
--         A step's own result and its journal are the numbers of texts.
-- Output: for each, {answer, wakes}; the answer is recorded, lost, outdated, paused or braked

local paused = redis.call('HEXISTS', control, 'paused') == 1

local NONE = {}

local function writeJournal(host, entry)
  local journal = key('journal', host)
  redis.call('ZADD', journal, whole(input.now), entry)
  redis.call('ZREMRANGEBYSCORE', journal, '-inf', whole(input.now - input.retention))
  redis.call('PEXPIRE', journal, whole(input.retention))
end

local function writeResults(step, wakes)
  local record, claims = key('host', step.host), step.claims or NONE
  for _, claim in ipairs(claims) do
    redis.call('HSET', record, 'r:' .. claim .. ':' .. step.handler, texts[step.result])
    local open = setStatuses(step.host, claim, { [step.handler] = step.status })
    for _, follower in ipairs(step.followers or NONE) do
      if open[follower] then
        redis.call('HINCRBY', record, 'v:' .. follower, 1)
        owe(follower, step.host, wakes)
      end
    end
  end
  for _, receipt in ipairs(step.receipts or NONE) do
    redis.call('HSET', record, 's:' .. receipt .. ':' .. step.handler, step.status)
  end
  if #claims > 0 then redis.call('HINCRBY', record, 'revision', '1') end
end

local function writeAftermath(step)
  local host, handler = step.host, step.handler .. ' '
  -- A host that was not due at any time has nothing listed.
  if redis.call('ZADD', looks, 'LT', whole(input.now), host) == 0 then
    for _, gone in ipairs(step.aftermath.gone) do unlistLeftover(host, handler .. gone) end
  end
  for _, note in ipairs(step.aftermath.stays) do listLeftover(host, handler .. note.key, note.summary) end
  for _, address in ipairs(step.aftermath.addresses) do
    redis.call('HSET', key('leftovers', host), 'a:' .. handler .. address, '')
  end
end

local function sendForVerdict(host, request, wakes)
  if openHandlers(host, request.claim).witness then return end
  redis.call('HSET', key('host', host), 'r:' .. request.claim .. ':witness', request.result)
  redis.call('HINCRBY', key('host', host), 'v:witness', 1)
  setStatuses(host, request.claim, { witness = 'pending' })
  owe('witness', host, wakes)
end

-- To find out who has open work on a crowded host would take a look at each of its events, for each of its tasks.
local function wakeOthers(step, wakes)
  local record = key('host', step.host)
  if (tonumber(redis.call('HGET', record, 'n')) or 0) <= input.crowded then return wakeOpenWork(step.host, wakes, step.handler) end
  for _, handler in ipairs(redis.call('SMEMBERS', prefix .. 'handlers')) do
    if handler ~= step.handler and (input.leaders[handler] or handler == 'witness') then
      redis.call('HINCRBY', record, 'v:' .. handler, 1)
      owe(handler, step.host, wakes)
    end
  end
end

local function record(step, wakes)
  local lease = key('flight', step.handler .. ':' .. step.host)
  local due = key('due', step.handler)
  if redis.call('GET', lease) ~= step.token then return 'lost' end

  local versions = redis.call('HMGET', key('host', step.host), 'v', 'v:' .. step.handler)
  if (tonumber(versions[1]) or 0) + (tonumber(versions[2]) or 0) ~= step.version then return 'outdated' end

  if step.aboutToApply and paused then
    redis.call('DEL', lease)
    redis.call('ZADD', due, input.now, step.host)
    return 'paused'
  end
  if step.brake and not passesBrake(step.host, step.brake) then return 'braked' end

  if step.journal then writeJournal(step.host, texts[step.journal]) end
  if step.auditLine then addToLog(step.auditLine) end
  if step.echoes then expectEchoes(step.echoes) end
  for _, event in ipairs(step.events or NONE) do addEvent(step.host, event.id, event.json, {}) end
  if step.verdict then sendForVerdict(step.host, step.verdict, wakes) end
  writeResults(step, wakes)
  if step.addresses then indexPastAddresses(step.host, step.addresses) end
  if step.aftermath then writeAftermath(step) end
  if step.wakesOthers then wakeOthers(step, wakes) end
  if step.release then
    redis.call('DEL', lease)
    if step.release.due then redis.call('ZADD', due, step.release.due, step.host)
    else redis.call('ZREM', due, step.host) end
  end
  return 'recorded'
end

local replies = {}
for index, step in ipairs(input.steps) do
  local wakes = {}
  replies[index] = { record(step, wakes), wakes }
end
announce()
return replies
