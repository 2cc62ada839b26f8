"""Checks the standard ops on a GPU against PyTorch. Each test method is one case of run.py."""

import random

from checking import (
    DEVICE,
    DTYPES,
    IS_BRIEF,
    Check,
    functional,
    length,
    needs_gpu,
    numbers,
    ops,
    placed,
    repeated,
    torch,
)

import opsmith


class Moves(Check):
    def test_eye_fill_and_copy(self) -> None:
        for dtype in repeated(DTYPES, 20):
            n, m, k = length(), length(), random.randrange(-9, 9)
            diagonal = torch.arange(m) - torch.arange(n)[:, None] == k
            self.assert_writes(diagonal.to(dtype), ops.eye, n, m, k)
            shape = [random.randrange(1, 4), n, m][random.randrange(4) :]
            self.assert_writes(torch.zeros(shape, dtype=dtype), ops.fill, 0, in_place=True)
            source = numbers([random.choice([size, size, 1]) for size in shape], dtype)
            self.assert_writes(source.expand(shape), ops.copy, source, in_place=True)

    def test_every_conversion(self) -> None:
        for old in DTYPES:
            for new in DTYPES:
                source = numbers((70, 80), torch.float32).to(old)
                real = source.real if old.is_complex else source
                if old.is_complex and not new.is_complex and new != torch.bool:
                    with self.assertRaisesRegex(TypeError, "imaginary parts"):
                        ops.copy(real.to(new), source)
                    continue
                self.assert_writes(real.to(new), ops.copy, source, in_place=True)

    def test_halves_round_as_pytorchs_do(self) -> None:
        source = torch.randint(-(2**31), 2**31, (2**18,), dtype=torch.int32).view(torch.float32)
        for dtype in (torch.float16, torch.bfloat16):
            self.assert_writes(source.to(dtype), ops.copy, source, in_place=True)

    def test_overlap(self) -> None:
        x = torch.rand([300 if IS_BRIEF else 3000] * 2, device=DEVICE)
        expected = x.T.clone()
        ops.copy(x, x.T)
        self.assert_same(x, expected)

    def test_windows(self) -> None:
        for dtype in repeated([each for each in DTYPES if each != torch.bool], 12):
            kernel, dilation, stride = (random.choices([1, 2, 3], k=2) for _ in range(3))
            window = kernel, dilation, random.choices([0, 1, 2], k=2), stride
            size = [7 + random.randrange(9), 7 + length()]
            exact = torch.complex128 if dtype.is_complex else torch.float64
            image = numbers((2, 3, *size), dtype)
            columns = functional.unfold(image.to(exact), *window)
            self.assert_writes(columns.to(dtype), ops.im2col, image, *window)
            columns = numbers(columns.shape, dtype)
            image = functional.fold(columns.to(exact), size, *window)
            self.assert_writes(image.to(dtype), ops.col2im, columns, size, *window)

    def test_empty(self) -> None:
        x = torch.empty(0, 3, 8, 8, device=DEVICE)
        self.assertEqual(ops.col2im(ops.im2col(x, 3), (8, 8), 3).shape, x.shape)


class Lists(Check):
    def test_stack_and_unstack(self) -> None:
        for dtype in DTYPES:
            for count in (1, 3, 65, 300 if IS_BRIEF else 5000):
                x = numbers((count, 2, 1 + length() % 70), dtype)
                axis, items = random.randrange(3), list(placed(x)[0])
                self.assert_writes(x.movedim(0, axis), ops.stack, items, axis)
                parts = ops.unstack(placed(x.movedim(0, axis))[0], axis)
                self.assert_same(torch.stack(parts), x)

    def test_concat_and_split(self) -> None:
        for dtype in repeated(DTYPES, 5):
            sizes = [length() for _ in range(random.randrange(1, 70))]
            x = numbers((3, sum(sizes), 2), dtype)
            parts = ops.split(placed(x)[0], sizes, 1)
            for part, expected in zip(parts, x.split(sizes, 1), strict=True):
                self.assert_same(part, expected)
            self.assert_writes(x, ops.concat, parts, 1)

    def test_setitem(self) -> None:
        for dtype in repeated(DTYPES, 3):
            n = 2 + length()
            indices = [
                (slice(1, None), slice(None, None, 2)),
                (..., None, -1),
                torch.randperm(n)[: n // 2],
            ]
            for index in indices + [torch.rand(n, 40) < 0.5] * (torch.bool in DTYPES):
                expected = torch.ones(n, 40, dtype=dtype)
                for value in (2, numbers(expected[index].shape, dtype)):
                    expected[index] = value
                    self.assert_writes(expected, ops.setitem, index, value, in_place=True)


class Sums(Check):
    def test_sum_and_amax(self) -> None:
        for dtype in repeated([torch.int32, torch.float32, torch.float64], 15):
            shape = [1 + length(), 1 + length(), random.choice([1, 3])]
            x = numbers(random.choice([shape, shape, [300_000, 2], [2, 2**20]]), dtype)
            axis = random.randrange(x.dim())
            self.assert_writes(x.sum(axis, dtype=dtype), ops.sum, x, axis)
            self.assert_writes(x.amax(axis), ops.amax, x, axis)

    def test_cumsum_and_argmax(self) -> None:
        for dtype in repeated([torch.int32, torch.float32, torch.float64], 9):
            x = numbers([1 + length(), 1 + length(), random.choice([1, 3])], dtype)
            axis = random.randrange(x.dim())
            self.assert_writes(x.cumsum(axis), ops.cumsum, x, axis)
            self.assert_writes(x.argmax(axis), ops.argmax, x, axis)

    def test_softmax_and_layer_norm(self) -> None:
        for _ in range(30):
            x, axis = (
                torch.randn(1 + length(), 2 + length(), dtype=torch.float64),
                random.randrange(2),
            )
            weight, bias = torch.randn(2, x.shape[1], dtype=torch.float64)
            given = [placed(each)[0] for each in (x, weight, bias)]
            torch.testing.assert_close(ops.softmax(given[0], axis).cpu(), x.softmax(axis))
            expected = functional.layer_norm(x, x.shape[1:], weight, bias)
            torch.testing.assert_close(ops.layer_norm(*given).cpu(), expected)

    def test_products(self) -> None:
        for dtype in repeated([each for each in DTYPES if each != torch.bool], 6):
            m, k, n = length(), length(), length()
            exact = torch.complex128 if dtype.is_complex else torch.float64
            exact = exact if dtype.is_complex or dtype.is_floating_point else torch.int64
            a, b, c = (numbers(shape, dtype) for shape in [(2, m, k), (2, k, n), (n,)])
            product = a.to(exact) @ b.to(exact)
            self.assert_writes(product.to(dtype), ops.matmul, a, b)
            self.assert_writes((product.sum(0) + c).to(dtype), ops.addbmm, c, a, b)
            self.assert_writes((b[0].to(exact) @ c.to(exact)).to(dtype), ops.mv, b[0], c)

    @needs_gpu
    def test_many_wide_tiles(self) -> None:
        for dtype in repeated([torch.float32, torch.float16, torch.bfloat16], 2):
            a, b = numbers((5, 333, 530), dtype), numbers((5, 530, 500), dtype)
            self.assert_writes((a.double() @ b.double()).to(dtype), ops.matmul, a, b)
        a, b = numbers((7000, 8, 16), torch.float32), numbers((7000, 16, 8), torch.float32)
        self.assert_writes(a @ b, ops.matmul, a, b)  # A block takes several tiles in turn.
        x, weight = numbers((8, 5, 50, 50), torch.float32), numbers((70, 5, 3, 3), torch.float32)
        expected = functional.conv2d(x.double(), weight.double(), padding=1)
        self.assert_writes(expected.float(), ops.conv2d, x, weight, None, 1, 1)

    def test_alignment_changes_no_bit(self) -> None:
        for dtype in (torch.float16, torch.float32, torch.float64):
            values = torch.randn(9, 1000, device=DEVICE).to(dtype)
            moved = values.new_empty(9001)[1:].view(9, 1000).copy_(values)
            self.assert_same(ops.sum(moved, 1), ops.sum(values, 1))
            self.assert_same(ops.softmax(moved), ops.softmax(values))
            torch.testing.assert_close(ops.softmax(values), values.double().softmax(1).to(dtype))

    def test_conv2d(self) -> None:
        for groups in repeated([1, 1, 2], 8):
            stride, padding, dilation = (random.choices([1, 2], k=2) for _ in range(3))
            depth, filters = random.randrange(1, 20), groups * random.randrange(1, 80)
            x = numbers((2, groups * depth, 9, 5 + length()), torch.float32)
            weight, bias = numbers((filters, depth, 2, 3), x.dtype), numbers((filters,), x.dtype)
            window = stride, padding, dilation, groups
            expected = functional.conv2d(x.double(), weight.double(), bias.double(), *window)
            self.assert_writes(expected.float(), ops.conv2d, x, weight, bias, *window)


class Large(Check):
    @needs_gpu
    def test_offsets_beyond_32_bits(self) -> None:
        window = {"kernel": 5, "dilation": 2}
        image = torch.randint(9, (22, 1167, 1167), dtype=torch.float32, device=DEVICE)
        columns = ops.im2col(image, **window)
        self.assertGreater(columns.numel() * 4, 2**31)
        folded = ops.col2im(columns, (1167, 1167), **window)
        for channel in (0, 21):
            expected = functional.unfold(image[channel, None, None], 5, 2)
            self.assert_same(columns[25 * channel :][:25], expected[0])
            self.assert_same(folded[channel], functional.fold(expected, 1167, 5, 2)[0, 0])

    def test_wide_sums_and_products(self) -> None:
        x, values = torch.empty(40, 2**24, device=DEVICE)[:, :96], numbers((40, 96), torch.float32)
        x.copy_(values)
        self.assert_same(ops.sum(x, 1), values.sum(1))
        self.assert_same(ops.matmul(x, x.T), values @ values.T)

    def test_a_wide_transpose(self) -> None:
        source = torch.empty(70, 2**26, dtype=torch.uint8, device=DEVICE)[:, :90].random_().T
        target = torch.empty(source.shape, dtype=torch.uint8, device=DEVICE)
        ops.copy(target, source)
        self.assert_same(target, source)


@needs_gpu
class Streams(Check):
    def test_a_call_queues_in_the_current_stream_and_does_not_wait(self) -> None:
        x, y = torch.zeros(2, 1000, device=DEVICE)
        ops.copy(y, x.fill_(0))  # Loading a kernel may wait.
        torch.cuda.synchronize(DEVICE)
        with torch.cuda.stream(stream := torch.cuda.Stream(DEVICE)):
            torch.cuda._sleep(10**9)
            ops.copy(y, x.fill_(5))
            self.assertFalse(stream.query())
        stream.synchronize()
        self.assert_same(y, torch.full((1000,), 5.0))

    def test_a_graph_replays(self) -> None:
        x = torch.zeros(3, 20, 20, device=DEVICE)
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            ops.copy(x, x.transpose(1, 2))
            columns = ops.im2col(x, 3)
        values = torch.rand(x.shape)
        x.copy_(values)
        graph.replay()
        self.assert_same(columns, functional.unfold(values.transpose(1, 2)[None], 3)[0])

    def test_a_result_is_made_on_the_chosen_device(self) -> None:
        for n in (0, 3):
            self.assertTrue((result := ops.eye(n, device=DEVICE)).is_cuda)
            self.assert_same(result, torch.eye(n))

    def test_tensors_on_different_devices_are_refused(self) -> None:
        with self.assertRaisesRegex(opsmith.Error, "'src' is on the CPU"):
            ops.copy(torch.ones(3, device=DEVICE), torch.ones(3))
