-- Mixed work for an interpreter: calls, arithmetic, tables, strings and garbage. Usage: ROUNDS
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end

local function primes(limit)
	local struck, count = {}, 0
	for i = 2, limit do
		if not struck[i] then
			count = count + 1
			for j = i * i, limit, i do struck[j] = true end
		end
	end
	return count
end

local function orbit(steps)
	local p = { x = 1.0, y = 0.0, vx = 0.0, vy = 1.0 }
	for _ = 1, steps do
		local pull = 0.01 / math.sqrt(p.x * p.x + p.y * p.y) ^ 3
		p.vx, p.vy = p.vx - p.x * pull, p.vy - p.y * pull
		p.x, p.y = p.x + p.vx * 0.01, p.y + p.vy * 0.01
	end
	return math.floor(p.x * 1000)
end

local function tree(depth) return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) } end
local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end

local function words(count)
	local list, seen, kinds = {}, {}, 0
	for i = 1, count do list[i] = ("w%d"):format(i * 7919 % 1009) end
	table.sort(list)
	for word in table.concat(list, " "):gmatch("%w+") do
		if not seen[word] then kinds = kinds + 1 end
		seen[word] = (seen[word] or 0) + 1
	end
	return kinds
end

local sum = 0
for _ = 1, tonumber(arg[1]) do
	sum = sum + fib(22) + primes(30000) + orbit(10000) + size(tree(11)) + words(2000)
end
print(sum)
