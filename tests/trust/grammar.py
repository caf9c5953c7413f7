"""The forms that generated programs are made of.

In a form, `<int>` is any expression of that type, `<=int>` a variable of it that may be assigned, `<block>`
some statements, and `<a|b>` one of those words. `#` is a number that makes a name unique. A form is listed
several times to make it likelier. Nothing here may depend on identity hashes, on time, or on how a JDK prints
a double.
"""

# ruff: noqa: E501
# fmt: off
LITERALS = {
    "int": ["0", "1", "2", "3", "7", "(-1)", "31", "32", "33", "255", "65536", "Integer.MIN_VALUE", "Integer.MAX_VALUE"],
    "long": ["0L", "1L", "(-1L)", "63L", "4294967296L", "9007199254740993L", "Long.MIN_VALUE", "Long.MAX_VALUE"],
    "float": ["0f", "(-0f)", "1.5f", "0.1f", "16777217f", "3e38f", "Float.MIN_VALUE", "Float.NaN"],
    "double": ["0.0", "(-0.0)", "0.1", "(-2.5)", "1e19", "2147483647.5", "1e308", "Double.MIN_VALUE", "Double.NaN"],
    "boolean": ["(sum > 0)", "((sum & 4) == 0)", "((sum & 24) == 0)", "true", "false"],
    "byte": ["((byte) 1)", "((byte) -128)", "((byte) 127)"],
    "char": ["'a'", "'\\u00e9'", "'\\uffff'"],
    "String": ['""', '"Aa"', '"BB"', '"\\u4e16"'],
    "Object": ['((Object) "x")', "((Object) 1000)", "((Object) pool[1])"],
    "Node": ["pool[(int) sum & 63]", "pool[5]", "new Node(4)"],
    "Cell": ["new Cell(1, pool[2])"],
    "Pair<Node>": ["new Pair<Node>(1, pool[3])"],
    "Colour": ["Colour.RED", "Colour.GREEN"],
    "int[]": ["(new int[] {1, 2, 3, 4})"],
    "Node[]": ["pool", "pool", "(new Node[] {pool[0], pool[1], pool[2], pool[3]})"],
    "Object[]": ["(new Object[4])"],
    "IntUnaryOperator": ["((IntUnaryOperator) Math::abs)"],
}

EXPRESSIONS = {
    "int": [
        *["(<int> <+|-|*|&|^> <int>)"] * 4, "(<int> | <byte>)", "(<int> </|%> <int>)", "(<int> </|%> <7|-1|-8|16>)",
        "(<int> <shift> <int>)", "(<int> <shift> <long>)", "(<-|~><int>)", "((int) <long>)", "((int) <double>)",
        "((int) <float>)", "((int) (short) <int>)", "(<char> + <byte>)", "(<=int><++|-->)", "(<=int> <+=|=> <int>)",
        "<Node>.id", "<Node>.kind()", "((Shape) <Node>).twice()", "<Cell>.count", "<Cell>.count", "<Pair<Node>>.key()",
        "<int[]>[<int> & 3]", "<int[]>.length", "<Node[]>.length", "<String>.hashCode()", "<Colour>.shade()",
        "<IntUnaryOperator>.applyAsInt(<int>)", "Math.<min|max|floorMod>(<int>, <int>)", "Long.compare(<long>, <long>)",
        "Integer.<bitCount|numberOfLeadingZeros|numberOfTrailingZeros|reverse>(<int>)", "Lazy<0|1|2>.value",
        "(<Object> instanceof Node n# ? n#.id : <int>)", "Integer.valueOf(<int>).intValue()", "Math.round(<float>)",
        "(switch (<Colour>) { case RED -> <int>; case GREEN -> <int>; default -> 4; })", "<call>", "<call>",
    ],
    "long": [
        *["(<long> <+|-|*|&|^> <long>)"] * 2, "(<long> </|%> <long>)", "(<long> <shift> <int>)", "((long) <int>)",
        "((long) <double>)", "((long) <float>)", "(-<long>)", "(<=long>--)", "Math.round(<double>)", "sum",
    ],
    "float": ["(<float> <+|-|*|/|%> <float>)", "((float) <double>)", "((float) <long>)", "Math.<min|max>(<float>, <float>)"],
    "double": [
        *["(<double> <+|-|*|/|%> <double>)"] * 2, "((double) <long>)", "(<float> * 1.0)", "(<int> / 3.0)", "(-<double>)",
        "Math.<sqrt|abs|floor|ceil|rint>(<double>)", "Math.<min|max>(<double>, <double>)", "<Cell>.real",
    ],
    "boolean": [
        *["(<int> <compare> <int>)"] * 2, *["((<int> & <1|3|7>) == 0)"] * 3, "(<long> <compare> <long>)",
        "(<double> <compare> <double>)", "(<float> <compare> <float>)", "(!<boolean>)", "(<boolean> <&&|^|&> <boolean>)",
        "(<boolean> || <boolean>)", "(<Node> <==|!=> <Node>)", "(<Cell> == <Cell>)", "(<Node> <==|!=> null)",
        "(<Cell>.inner == null)", "(<Node> instanceof <Leaf|Fork|Fragile>)", "<String>.equals(<Object>)",
        "(<Object> instanceof <Shape|String|Cell|Object[]|Node[]|Number|Cloneable>)", "<Pair<Node>>.equals(<Pair<Node>>)",
    ],
    "byte": ["((byte) <int>)", "((byte) <double>)", "<Cell>.small", "(<=byte> <+=|*=> <int>)"],
    "char": ["((char) <int>)", "((char) <float>)", "(++<=char>)", "(<String> + 1).charAt(0)"],
    "String": ["clip(<String> + <int>)", 'clip(<char> + "" + <long> + <boolean> + <String>)', "<Colour>.name()"],
    "Object": [
        *[f"((Object) <{type}>)" for type in ("Node", "Node", "Cell", "String", "int", "double", "int[]", "Node[]")],
        "((Object) <Pair<Node>>)", "<Node>.payload", "<Object[]>[<int> & 3]", "((Object) null)",
    ],
    "Node": [
        "new Node(<int>, <Node>, <Node>)", "new Node(<int>)", "((Node) new Leaf(<int>))", "pool[<int> & 63]",
        "((Node) new Fork(<int>, <Node>, <Node>))", "((Node) new Fragile(<int>, <Node>))", "pool[<int> & 63]",
        "<Node>.<left|right|next()|copy()>", "<Node>.<left|right|next()>", "<Cell>.node", "<Pair<Node>>.value()",
        "<Node[]>[<int> & 3]", "map.getOrDefault(<int> & 31, <Node>)", "either(<boolean>, <Node>, <Node>)",
        "Prelude.<Node, Node>apply(Node::next, <Node>)", "(<=Node> = <Node>)", "<call>",
        "((<int> & 7) == 5 ? (Node) <Object> : <Node>)",
    ],
    "Cell": [
        *["new Cell(<int>, <Node>)"] * 3, "<Cell>.bump(<int>)", "<Cell>.plus(<Cell>)", "<call>",
        "Objects.requireNonNullElse(<Cell>.inner, <Cell>)", "new Pair<Cell>(<int>, <Cell>).value()",
    ],
    "Pair<Node>": ["new Pair<Node>(<int>, <Node>)"],
    "Colour": ["Colour.values()[(<int> & 7) % 3]"],
    "int[]": ["(new int[(<int> & 63) + <4|4|-1>])", "(new int[] {<int>, <int>, 0, <byte>})", "<int[]>.clone()"],
    "Node[]": [
        "(new Node[] {<Node>, <Node>, <Node>, <Node>})", "<Node[]>.clone()", "Arrays.copyOf(<Node[]>, <4|9|70|600>)",
        "((Node[]) new Leaf[] {new Leaf(1), new Leaf(<int>), new Leaf(3), new Leaf(4)})",
    ],
    "Object[]": ["((Object[]) <Node[]>)", "(new Object[] {<Object>, <Object>, null, 1})", "((Object[]) new int[4][<int> & 3])"],
    "IntUnaryOperator": ["<lambda>", "<lambda>", "<IntUnaryOperator>.andThen(Integer::signum)"],
}

WORDS = {"shift": ["<<", ">>", ">>>"], "compare": ["<", "<=", ">", ">=", "==", "!="]}

SIMPLE_STATEMENTS = [
    *["mix(<int>);"] * 3, "mix(<long>);", "mix(<double>);", "mix(<float>);", "mix(<boolean>);", "mix(<Object>);",
    *["<assignment>;"] * 8, "<=int> <+=|^=|*=> <int>;", "<=int> += <double>;", "<=long> <shift>= <int>;",
    *["<Node>.<left|right> = <Node>;", "pool[<int> & 63] = <Node>;", "pool[<int> & 63].<left|right> = <Node>;"] * 2,
    "<Node>.payload = <Object>;", "<Node>.id += <int>;", "<Node[]>[<int> & 3] = <Node>;", "<int[]>[<int> & 7] ^= <int>;",
    "<Object[]>[<int> & 3] = <Object>;", "System.arraycopy(<Node[]>, <int> & 1, pool, <int> & 63, <0|1|3>);",
    "System.arraycopy(<Object[]>, 0, <Object[]>, <int> & 1, 3);", "Arrays.fill(<Node[]>, 1, 3, <Node>);",
    *["<=Cell>.count += <int>;", "<=Cell>.node = <Node>;", "<=Cell>.inner = <Cell>;"] * 2,
    "<=Cell>.small += <int>;", "<=Cell>.real -= <double>;", "map.put(<int> & 31, <Node>);", "map.remove(<int> & 31);",
    "if (list.size() > 40) list.remove(<int> & 31); else list.add(<Node>);",
    "if ((<int> & 15) == 2) throw new Problem(<int>, <Node>);", "if ((sum & 127) == 9) <Node>.left = null;",
    *["if (<boolean>) <jump>;"] * 4,
]

COMPOUND_STATEMENTS = [
    *["<declaration>"] * 6, *["<loop>"] * 5, "if (<boolean>) <block>", *["if (<boolean>) <block> else <block>"] * 2,
    "if (<Object> instanceof Leaf leaf#) { leaf#.weight++; <block> }", "synchronized (<Node>) <block>",
    "synchronized (<Cell>) <block>", "try <block> finally <block>", "try (Resource r# = new Resource(<int>)) <block>",
    "try <block> catch (Problem e#) { mix(e#.code); <=Node> = e#.node; <block> }",
    *["try <block> catch (RuntimeException e#) { mix(e#); <block> }"] * 3,
    "try <block> catch (ArithmeticException | NullPointerException e#) <block> finally <block>",
    "switch (<int> & 7) { case 0: <block> case 1: case 2: <block> break; default: <block> case 5: <block> }",
    "switch (<int>) { case -1 -> <block> case 1, 65536 -> <block> default -> <block> }",
    'switch (<String>) { case "Aa": <block> case "BB": <block> break; default: <block> }',
    "<=Node> = new Node(<int>, <Node>, switch (<int> & 1) { case 0 -> <Node>; default -> { <closed> Node y# = <Node>; yield y#; } });",
]

# No statement can assign a counter, so `@` bounds the turns.
LOOPS = [
    *["l#: for (int i# = 0; i# < @; i#++) <body>"] * 2,
    "{ int i# = @; l#: while (i#-- > 0 && (<boolean> || i# > 1)) <body> }",
    "{ int i# = 0; l#: do <body> while (++i# < @); }",
    "l#: for (int i# : new int[@]) <body>",
    "{ int[] a# = Arrays.copyOf(<int[]>, @); l#: for (int i# = 0; i# < a#.length; i#++) { a#[i#] += <int>; <body> } }",
]
# fmt: on
