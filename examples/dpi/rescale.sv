// The design under test: TOSA's RESCALE from int32 to int8 with single rounding, in one cycle.
module rescale (
    input  logic               clock,
    input  logic               truncate,    // a fault on request, to show that the bench finds it
    input  logic signed [31:0] sum,
    input  logic signed [31:0] multiplier,
    input  logic        [ 5:0] shift,
    input  logic signed [ 7:0] zero_point,
    output logic signed [ 7:0] result
);
  logic signed [63:0] half, scaled;
  assign half   = truncate ? 0 : 64'sd1 <<< (shift - 1);
  assign scaled = ((64'(sum) * 64'(multiplier) + half) >>> shift) + 64'(zero_point);

  always_ff @(posedge clock) result <= scaled > 127 ? 127 : scaled < -128 ? -128 : 8'(scaled);
endmodule
